"""Combinations: short forcing lines that win, told by the roles of their pieces, and their discovery."""
