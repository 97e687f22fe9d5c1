"""Deciding a model's leaves together: among actions, and within a capacity or a budget."""
