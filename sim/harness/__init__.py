"""Starts and drives the real parts that scenarios and tests run against."""
