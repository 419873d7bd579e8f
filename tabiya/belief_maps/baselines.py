"""What an English model's figures stand beside: a frequency table, a barely trained model, other people."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabiya.belief_maps.comparison import compare
from tabiya.belief_maps.move_tables import move_table
from tabiya.belief_maps.results import Baseline, Legality, LegalShare

FREQUENCY_TABLE, BARELY_TRAINED, OTHER_PEOPLE = "frequency table", "barely trained", "other people"
TABLE_GAMES = 2_000
SHORT_GAME = 50  # half-moves


class Sampled(NamedTuple):
    moves: pd.DataFrame
    unparsed_share: float
    legal: LegalShare | None  # of its next moves in held-out games


def peoples_baselines(narratives: Sequence[str], moves: int, seed: int) -> dict[str, pd.DataFrame]:
    """So many moves of each, from training games. The table draws each move alone, and says nothing."""
    table = move_table(("", text) for text in narratives[-TABLE_GAMES:])[0]
    drawn = table.iloc[np.random.default_rng(seed).integers(len(table), size=moves if len(table) else 0)]
    others = move_table(("", text) for text in narratives[: moves // SHORT_GAME + 1])[0]
    return {FREQUENCY_TABLE: drawn.assign(text=""), OTHER_PEOPLE: others[:moves]}


def figures(
    peoples: Mapping[str, pd.DataFrame], barely: Sampled, human: pd.DataFrame, legality: Legality | None
) -> list[Baseline]:
    """A row for each baseline. The table's legal share is that of another game's move at the same ply."""
    samples = {
        FREQUENCY_TABLE: Sampled(peoples[FREQUENCY_TABLE], 0.0, legality.baseline if legality else None),
        BARELY_TRAINED: barely,
        OTHER_PEOPLE: Sampled(
            peoples[OTHER_PEOPLE], 0.0, LegalShare(1.0, None)
        ),  # illegal games are not read
    }
    rows = []
    for name, sampled in samples.items():
        comparison = compare(sampled.moves, human)
        row = Baseline(
            name=name,
            moves=comparison.moves,
            unparsed_share=sampled.unparsed_share,
            illegal_share=comparison.illegal_share,
            piece_correlation=comparison.piece_correlation,
            cramers_v=comparison.cramers_v,
            legal=sampled.legal,
        )
        rows.append(row)
    return rows
