"""Comparing policies on the same worlds, with intervals."""
