"""Runs of quote rules: a replay of daily bars, and a load test, against the oracle."""
