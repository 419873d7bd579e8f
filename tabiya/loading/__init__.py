"""Choices that need several parts: which reader a file needs, and which loader a model."""
