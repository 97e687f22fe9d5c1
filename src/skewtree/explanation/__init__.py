"""A tree in the terms that people ask for: rules, and the reasons for one row."""
