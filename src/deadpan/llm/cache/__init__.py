"""The response cache and its exchange format."""
