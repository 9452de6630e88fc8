"""The driver for real vehicles, on a real network."""
