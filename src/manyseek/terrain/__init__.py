"""The ground: grid, coordinates, elevation, areas and paths."""
