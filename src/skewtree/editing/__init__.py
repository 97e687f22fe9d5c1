"""Changing a fitted tree by hand, and growing one with a person choosing the splits."""
