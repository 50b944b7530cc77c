"""Decodes audio and video clips, and describes them."""
