"""Comparing several methods on one table."""
