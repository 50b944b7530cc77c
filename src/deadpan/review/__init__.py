"""The review app: score a file, browse and label its rows, and train on the labels."""
