"""One module per output format, each reading only a fitted tree and its schema."""
