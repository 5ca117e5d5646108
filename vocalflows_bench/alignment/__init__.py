"""Aligning one song, and the benchmark of lyrics alignment."""
