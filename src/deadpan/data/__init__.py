"""Examples, datasets and splits, and the readers and writers of users' files."""
