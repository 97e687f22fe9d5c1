"""Held-out metrics for any classifier or regressor: testing, cross-validation and tuning."""
