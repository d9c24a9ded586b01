"""Measures catalogs: a run over simulated shops, matching, and a large import."""
