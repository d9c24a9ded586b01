"""Reads the many prices of a category page, or of a platform's public list."""
