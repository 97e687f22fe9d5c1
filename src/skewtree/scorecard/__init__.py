"""Scorecards: a search for a few questions whose points add up to the teacher's log-odds."""
