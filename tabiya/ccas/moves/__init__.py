"""Concepts tested after every legal move: their bitsets, their rates, and the selectors to mine them from."""
