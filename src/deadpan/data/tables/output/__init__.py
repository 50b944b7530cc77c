"""One writer for each output format. `deadpan.data.tables.writers` selects one by file extension."""
