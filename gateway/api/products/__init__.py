"""The calls on products."""
