"""From camera frames to looks: object detectors, their calibration, and a rendered world to try them in."""
