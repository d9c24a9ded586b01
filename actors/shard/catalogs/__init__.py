"""A shard's work for catalogs.

A catalog and its items share a slot, so one shard keeps their prices, runs and observations. Its
products may be any shard's: the catalog's shard enlists them, and they answer with offers.
"""
