"""Seeded fault runs: the real actors in a simulated world, judged by an independent model."""
