"""Compare two methods, models or revisions row by row, for `deadpan diff`."""
