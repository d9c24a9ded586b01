"""A shard owns a range of slots: their subjects, their history, and when each is next fetched."""
