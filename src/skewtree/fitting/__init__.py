"""The contract that every estimator keeps, and all that a fit does before a method takes over."""
