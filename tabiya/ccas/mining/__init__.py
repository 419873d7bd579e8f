"""Mining: counting patterns on bitsets, in memory or a shard at a time."""
