"""Compiled code for boards, games and the text of PGN."""
