"""The benchmark of lyrics alignment."""
