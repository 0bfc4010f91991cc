"""One cell from settings to a Result, grids of cells, and their launchers."""
