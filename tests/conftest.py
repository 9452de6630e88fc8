import os

from hypothesis import HealthCheck, settings

os.environ.setdefault("MAVLINK20", "1")  # pymavlink reads it on import, and its waypoint loader breaks if it changes

# The same examples on every run, and no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
