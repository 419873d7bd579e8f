"""The checks that a stored atlas must pass: its figures may not contradict each other."""

from typing import TYPE_CHECKING

import chess

from tabiya.concepts.evidence import check_share
from tabiya.datasets.fen import check_stored_fen
from tabiya.structures.chapters import ModelGame, Structure
from tabiya.structures.dossier import AtlasPlayer
from tabiya.structures.moments import Moments

if TYPE_CHECKING:
    from tabiya.structures.atlas import Atlas


def check_atlas(atlas: "Atlas") -> None:
    """Raise ``ValueError`` or the like if its figures contradict each other."""
    records = atlas.player.records if atlas.player else ()
    places = [place for edge in atlas.transitions for place in (edge.source, edge.target)]
    places += [one.structure or 0 for one in atlas.preferences] + [one.structure or 0 for one in records]
    if max(places, default=-1) >= len(atlas):
        raise ValueError("it refers to a structure that it lacks")
    for counted in (*atlas, *atlas.preferences):
        check_share(counted.share, counted.games, atlas.games, counted.name)
        _check_moments(counted.moments, counted.games, counted.name)
        if counted.fen is not None:
            check_stored_fen(counted.fen)
    for edge in atlas.transitions:
        check_share(edge.share, edge.games, atlas[edge.source].games, "a transition")
        _check_moments(edge.moments, edge.games, "a transition")
        _check_moments(edge.moves_moments, edge.moves_games, "a transition")
    if atlas.covered_games > atlas.games or any(edge.moves_games > edge.games for edge in atlas.transitions):
        raise ValueError("its games do not add up")
    for structure in atlas:
        _check_chapter(structure, atlas.covered_games)
    if atlas.player:
        _check_player(atlas.player, atlas.games)


def _check_moments(moments: Moments | None, games: int, name: str) -> None:
    if moments is not None and len(moments) != games:
        raise ValueError(f"the list of games of {name} is not as long as its count")


def _check_player(player: AtlasPlayer, games: int) -> None:
    is_wrong = any(not sum(record.results) <= record.games <= games for record in player.records)
    if is_wrong or player.white_games + player.black_games != games:
        raise ValueError("the player's games do not add up")
    for record in player.records:
        _check_moments(record.moments, record.games, "the player")


def _check_chapter(structure: Structure, covered_games: int) -> None:
    scored = [part.score.games for part in (structure, *structure.plans, *structure.exchanges) if part.score]
    if not max(sum(structure.results), structure.reversed_games, *scored) <= structure.games <= covered_games:
        raise ValueError(f"the games of {structure.name} do not add up")
    drawn = (*structure.plans, *structure.placements, *structure.combinations, *structure.exchanges)
    for part in (*structure.openings, *structure.variants, *drawn, *structure.endings):
        check_share(part.share, part.games, structure.games, f"a part of {structure.name}")
        _check_moments(part.moments, part.games, f"a part of {structure.name}")
    for plan in structure.plans:
        if plan.share > plan.begun or plan.first_move > plan.last_move:
            raise ValueError(f"the figures of {plan.name} contradict each other")
        if plan.model_game is not None and plan.model_game >= len(structure.model_games):
            raise ValueError(f"{plan.name} refers to a model game that it lacks")
        for move in (*plan.preparation, *plan.answers):
            check_share(move.share, move.games, plan.games, move.name)
    for position in (*structure.variants, *drawn, *structure.endings):
        if position.fen is not None:
            check_stored_fen(position.fen)
    for game in structure.model_games:
        _check_game(game, len(structure.plans), structure.name)


def _check_game(game: ModelGame, plans: int, name: str) -> None:
    start = chess.Board(game.fen).ply()
    plies = [game.key_ply, *(ply for played in game.plans for ply in played.plies)]
    is_inside = start <= min(plies) <= max(plies) <= start + len(list(map(chess.Move.from_uci, game.moves)))
    if not is_inside or any(played.index >= plans for played in game.plans):
        raise ValueError(f"a model game of {name} refers to a move or a plan that it lacks")
