"""Joining a Ray cluster that somebody else started."""
