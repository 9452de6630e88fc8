"""A whole team as real processes on this computer, with simulated vehicles, faster than real time."""
