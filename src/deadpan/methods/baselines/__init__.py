"""The baseline methods."""
