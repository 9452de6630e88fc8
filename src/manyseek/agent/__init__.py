"""The robot logic that the simulator and real vehicles share."""
