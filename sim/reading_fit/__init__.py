"""Fits the weights with which the page reader scores amounts."""
