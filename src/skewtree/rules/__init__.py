"""The rule learners: 1R, PRISM, RX and a tree's simplified rules."""
