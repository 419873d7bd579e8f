"""Reconstructing a hidden position by yes/no questions."""
