"""Reads and writes users' tables. `reader.open_table` and `writers.open_table_writer` are the entry points."""
