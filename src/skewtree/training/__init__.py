"""The rows that a fit learns from, their folds, and how independent they are."""
