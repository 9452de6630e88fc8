"""The simulator: the only part that knows the truth."""
