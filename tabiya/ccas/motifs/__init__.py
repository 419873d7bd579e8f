"""Motifs, such as the fork: a few patterns, any of which shows the idea, learned from example games."""
