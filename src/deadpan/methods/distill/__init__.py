"""`distill`: trains a `local` model on another method's probabilities for unlabelled rows."""
