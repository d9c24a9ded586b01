"""Importing a catalog from a file, and exporting its tables."""
