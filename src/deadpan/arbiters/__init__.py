"""Classifiers that turn traces into probabilities, shared by several methods."""
