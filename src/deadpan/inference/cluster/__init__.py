"""Distributes detection over Dask workers that share no disk."""
