"""Honest figures for a classifier."""
