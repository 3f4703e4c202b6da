"""Grids of methods, data sets, episode shapes and seeds: the two papers' experiments."""
