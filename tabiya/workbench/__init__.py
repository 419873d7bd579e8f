"""The local page on which experts write relevance lists."""
