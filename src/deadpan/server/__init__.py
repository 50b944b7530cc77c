"""The HTTP server of `deadpan serve`, and the parts of it that the review app shares."""
