"""Cost estimation, batch runs and cache maintenance."""
