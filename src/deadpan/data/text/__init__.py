"""Text cleaning, sentence splitting and language identification."""
