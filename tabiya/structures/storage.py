"""An atlas's dataclasses as JSON values, and back by their fields' types and bounds."""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.bounds import check_fields, check_share, field_types
from tabiya.structures.chapter_games import PLAN_MOVES
from tabiya.structures.chapters import Plans, Structure, StructurePlan
from tabiya.structures.plans import ChessPlan

_KEYS = {"title": "name"}  # where a key is not the field's name


def to_plain(value: Any) -> Any:
    """Patterns and plans become their printed forms."""
    if isinstance(value, Pattern | ChessPlan):
        return str(value)
    if is_dataclass(value):
        return {
            _KEYS.get(field.name, field.name): to_plain(getattr(value, field.name)) for field in fields(value)
        }
    return list(map(to_plain, value)) if isinstance(value, tuple) else value


def from_plain(kind: Any, value: Any) -> Any:
    """The value of this type that ``to_plain`` gave. Raises ``TypeError`` or the like for another."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else from_plain(arguments[0], value)
    if kind is Pattern:
        return Pattern.parse(value)
    if kind is ChessPlan:
        return ChessPlan.parse(value, PLAN_MOVES)
    if kind is Plans:
        return Plans(from_plain(StructurePlan, item) for item in value)
    if isinstance(kind, type) and is_dataclass(kind):
        parts = {
            name: from_plain(hint, value[_KEYS.get(name, name)]) for name, hint in field_types(kind).items()
        }
        return check_fields(kind(**parts))
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(from_plain(part, item) for part, item in zip(kinds, value, strict=True))
    return dict(value) if origin is dict else value


def check_chapter(structure: Structure, covered_games: int) -> None:
    """Raise ``ValueError`` or the like if a chapter's figures or games contradict each other."""
    scored = [part.score.games for part in (structure, *structure.plans) if part.score]
    if not max(sum(structure.results), *scored, 0) <= structure.games <= covered_games:
        raise ValueError(f"the games of {structure.name} do not add up")
    for part in (*structure.openings, *structure.variants, *structure.plans):
        check_share(part.share, part.games, structure.games, part.name)
    for plan in structure.plans:
        for move in (*plan.preparation, *plan.answers):
            check_share(move.share, move.games, plan.games, move.name)
    for position in (structure, *structure.plans):
        chess.Board(position.fen)
    for game in structure.model_games:
        start = chess.Board(game.fen).ply()
        plies = [game.key_ply, *(ply for played in game.plans for ply in played.plies)]
        is_inside = (
            start <= min(plies) <= max(plies) <= start + len(list(map(chess.Move.from_uci, game.moves)))
        )
        if not is_inside or any(played.index >= len(structure.plans) for played in game.plans):
            raise ValueError(f"a model game of {structure.name} refers to a move or a plan that it lacks")
