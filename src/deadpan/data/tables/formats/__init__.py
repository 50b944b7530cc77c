"""One reader for each file format. `deadpan.data.tables.reader` selects one by file extension."""
