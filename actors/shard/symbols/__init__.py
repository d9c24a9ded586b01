"""The shard's and the matcher's work on symbols, and the sources that quotes come from."""
