"""The shard's work on symbols: ticks, bars and splits in; history and changes out."""
