"""Pawn structures, their plans, and the map of how one structure turns into another."""
