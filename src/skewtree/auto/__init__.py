"""The best small tree: an ensemble labels synthetic rows, and a search fits a tree to them."""
