"""Frames, arrays and text cells to typed columns, and the schema that a model remembers."""
