"""A model in words and tables: its text, its summary, its rules and the reasons for a row."""
