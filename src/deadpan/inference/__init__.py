"""Applies a model to new texts: in memory, in files, in an inbox directory and on a cluster."""
