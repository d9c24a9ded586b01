"""Fetching pages under a shop's limit, and reading them."""
