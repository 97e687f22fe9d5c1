"""Table files: from bytes to cells, from cells to a table, and from text to values."""
