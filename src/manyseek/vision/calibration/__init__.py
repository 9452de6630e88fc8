"""Measuring how a detector's scores, misses and false alarms change with range."""
