"""Compares ways of spending one fetch budget, over simulated months."""
