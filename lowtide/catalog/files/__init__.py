"""The files that a catalog is read from and exported to."""
