"""Lying and honest crowds against the real actors, on a virtual clock."""
