"""Evaluations and clocks, as PGN gives them in ``[%eval]`` and ``[%clk]`` comments."""

MATE = 100_000  # the score of giving mate; a mate in n moves scores n less
