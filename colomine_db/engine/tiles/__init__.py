"""Mining in tiles, for more points or pairs than one process may hold."""
