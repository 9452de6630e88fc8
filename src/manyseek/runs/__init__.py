"""The record of a search, simulated or real."""
