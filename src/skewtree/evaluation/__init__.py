"""Honest figures for any classifier."""
