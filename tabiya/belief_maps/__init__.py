"""Game narratives, GPT-2, the move table, the square graph, and navigation."""
