"""Codebooks, lattices and the training drivers. Importing these needs only NumPy."""
