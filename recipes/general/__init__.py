"""Rebuilds the general models that deadpan ships."""
