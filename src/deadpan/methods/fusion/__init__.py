"""Stacking of several methods' verdicts."""
