"""Searching with aircraft that cannot run manyseek: plan files out, and what was flown and seen back in."""
