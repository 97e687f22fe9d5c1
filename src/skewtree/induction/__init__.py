"""Learning ordered rule lists: 1R, PRISM, a tree's rules simplified, and RX."""
