"""The shard's work on products: load them, call `lowtide.products`, and carry out its events."""
