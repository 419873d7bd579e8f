"""The local page on which experts write relevance lists. It uses only what ``import tabiya`` offers."""
