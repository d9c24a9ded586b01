"""A cluster of several hosts under load, whose network is cut and healed."""
