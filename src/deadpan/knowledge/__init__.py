"""Keywords, search and definitions."""
