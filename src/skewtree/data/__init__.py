"""Files and frames to typed columns, and the schema that a model remembers."""
