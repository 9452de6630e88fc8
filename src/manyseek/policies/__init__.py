"""Policies: each chooses where a robot goes next."""
