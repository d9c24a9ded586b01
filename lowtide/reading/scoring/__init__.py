"""Gives every amount on a page a probability of being its price."""
