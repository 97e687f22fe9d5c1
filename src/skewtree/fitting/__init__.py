"""The base classes of all estimators, and the checking and encoding that every fit starts with."""
