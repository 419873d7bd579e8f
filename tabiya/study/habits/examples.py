"""For each habit, a position in which the policies part."""

from collections.abc import Mapping

import numpy as np

from tabiya.ccas.moves.rates import all_answer, shares_of
from tabiya.concepts.items import unpacked
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.fen import decode_move
from tabiya.datasets.tags import game_title
from tabiya.study.habits.report import HabitExample

# What is left of a position's merit. With White to move, squares are as the words name them. A choice among
# captures is mostly about the material, whatever else the moves do.
BLACK_TO_MOVE, ALL_CAPTURE, SHOWN_BEFORE = 0.5, 0.3, 0.1


class Examples:
    """Chooses among some decisions, given each policy's probabilities in them by its name."""

    def __init__(self, decisions: Decisions, answers: Mapping[str, np.ndarray]) -> None:
        self.decisions = decisions
        self.answers = answers
        captures = decisions.positions.squares[decisions.rows, decisions.moves >> 6 & 63] > 0
        capturing = decisions.sums(captures * np.nan_to_num(np.mean(list(answers.values()), axis=0)))
        self.merits = all_answer(decisions, list(answers.values())) * ALL_CAPTURE**capturing
        self.merits[~decisions.positions.white_to_move] *= BLACK_TO_MOVE

    def of(self, bits: np.ndarray, rates: np.ndarray) -> HabitExample | None:
        """The chance of one concept in which the policies differ most as their overall ``rates`` do."""
        names, keen, shy = list(self.answers), int(rates.argmax()), int(rates.argmin())
        shares = np.array([shares_of(self.decisions, bits, one)[:, 0] for one in self.answers.values()])
        parting = (self.merits > 0) & (shares[keen] > shares[shy])
        if not parting.any():
            return None
        row = int(np.where(parting, (rates - rates.mean()) @ shares * self.merits, -np.inf).argmax())
        self.merits[row] *= SHOWN_BEFORE
        holds = unpacked(bits, len(self.decisions.moves))[0]
        tags = self.decisions.positions.tags(row)
        return HabitExample(
            fen=self.decisions.positions.fen(row),
            game=game_title(tags) if "White" in tags else "",
            policies=(names[keen], names[shy]),
            move=self._likeliest(names[keen], row, holds),
            instead=self._likeliest(names[shy], row, ~holds),
            rates=dict(zip(names, shares[:, row].tolist(), strict=True)),
        )

    def _likeliest(self, policy: str, row: int, allowed: np.ndarray) -> str:
        moves = slice(*self.decisions.offsets[row : row + 2])
        best = np.where(allowed[moves], self.answers[policy][moves], -1).argmax()
        return decode_move(int(self.decisions.moves[moves][best])).uci()
