"""Tells cheaply that a page still says what it said."""
