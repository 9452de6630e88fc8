"""What the observations say about where the targets are."""
