"""What a network does with a concept, where it computes it, and what features it has of its own."""
