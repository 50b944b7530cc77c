"""Save, load and share model directories."""
