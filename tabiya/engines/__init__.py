"""Leela and Maia networks in torch, and UCI engines."""
