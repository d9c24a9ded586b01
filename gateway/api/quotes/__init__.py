"""The calls on symbols and their quotes."""
