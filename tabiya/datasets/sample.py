"""The games that ship with Tabiya."""

from pathlib import Path

from tabiya.datasets.games import Games, read_games

SAMPLE_PATH = Path(__file__).with_name("benoni-engine-sample.pgn.gz")


def sample_games() -> Games:
    """400 Modern Benoni games that Stockfish played against itself. No person played them."""
    return read_games(SAMPLE_PATH)
