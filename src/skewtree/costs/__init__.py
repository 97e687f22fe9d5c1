"""The price of each mistake, and the rules that turn probabilities into decisions."""
