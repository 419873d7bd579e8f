"""The library's tactics, read from its Prolog text, so that they can be tested without SWI-Prolog."""

import re
from functools import cache
from typing import NamedTuple

import chess

from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.patterns import Pattern
from tabiya.rules.swipl import PROLOG_FILES

_CLAUSE = re.compile(r"^concept\((\w+)\(Side\), P\) :-(.*?)\.$", re.MULTILINE | re.DOTALL)
_TITLE = re.compile(r'^title\((\w+)\(_\), "(.*)"\)', re.MULTILINE)


class TacticClause(NamedTuple):
    """One way in which a tactic holds, after a move by White."""

    name: str
    needs: tuple[str, ...]  # tactics that must hold too, and that are defined before it
    patterns: tuple[Pattern, ...]
    combination: Combination | None


@cache
def _text() -> str:
    return (PROLOG_FILES / "tactics.pl").read_text(encoding="utf-8")


@cache
def tactic_clauses() -> tuple[TacticClause, ...]:
    """The clauses in the order written. That of ``back_rank_mate`` also needs ``is_back_rank_mate``."""
    return tuple(
        TacticClause(
            name=name,
            needs=tuple(re.findall(r"concept\((\w+)\(Side\)", body)),
            patterns=tuple(map(Pattern.parse, re.findall(r"pattern\(Q, '(.*?)'\)", body))),
            combination=next(map(Combination.parse, re.findall(r"combination\(Q, '(.*?)'\)", body)), None),
        )
        for name, body in _CLAUSE.findall(_text())
    )


@cache
def tactic_title(name: str) -> str:
    """What a person reads for a tactic's name: "back-rank mate" for ``back_rank_mate``."""
    return dict(_TITLE.findall(_text())).get(name) or name.replace("_", " ")


def is_back_rank_mate(board: chess.Board) -> bool:
    """For a mate: whether it is given along the back rank, to a king whose own side fills the next rank."""
    king, own = board.king(board.turn) or 0, board.occupied_co[board.turn]
    back_rank = chess.BB_RANK_1 if board.turn == chess.WHITE else chess.BB_RANK_8
    in_front = chess.BB_KING_ATTACKS[king] & ~back_rank
    is_along_rank = board.checkers_mask() & back_rank & (board.rooks | board.queens)
    return bool(chess.BB_SQUARES[king] & back_rank and is_along_rank and not in_front & ~own)
