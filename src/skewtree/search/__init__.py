"""The row store and the compiled loops that find the best split of a node."""
