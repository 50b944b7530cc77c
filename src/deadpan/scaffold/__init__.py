"""Create and upgrade the files of a workspace."""
