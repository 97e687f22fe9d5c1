"""Which leaf to split next, and when to stop."""
