"""Checks on data and traces."""
