"""The paper's account of a manager, and one in concepts, from fresh games that the random manager plays."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya.centaur import attention, report
from tabiya.centaur.arena import Arena, Games, Setup
from tabiya.centaur.concepts import learn_rule_list, rank_concepts
from tabiya.centaur.decisions import Decisions, Judge, gather_decisions
from tabiya.centaur.features import board_features, move_features
from tabiya.centaur.managers import Manager, check_team
from tabiya.centaur.models import ManagerModel
from tabiya.concepts.protocol import Concept
from tabiya.datasets.fen import decode_move
from tabiya.datasets.snapshots import positions_of
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike, write_text
from tabiya.probes.targets import in_view
from tabiya.progress import task
from tabiya.stats import effect_size, mean_by_game, mixed
from tabiya.stored import envelope, write_json

BATCH = 200
THIRD_PARTY_DEPTH = 5
MOST_LOOKED_AT = 8_000  # positions, as in the paper
FIRST_ID = 500_000_000  # far from those of training games


def _decisions(arena: Arena, judge: Judge, openings: Sequence[str], games: int) -> Decisions:
    rng, parts = np.random.default_rng([arena.setup.seed, FIRST_ID]), []
    with task("Gathering disagreements", games, "games") as advance:
        for ids in np.array_split(FIRST_ID + np.arange(games), -(-games // BATCH)):
            parts.append(gather_decisions(arena, Manager(), judge, openings, ids, 40 * len(ids), rng))
            advance(len(ids))
    found = Decisions.concat(parts)
    if len(np.unique(found.games.ids)) < 2:
        raise EmptySelectionError("the members hardly ever disagree, so there is nothing to explain.")
    return found


def _move_habits(boards: list[chess.Board], proposals: np.ndarray, games: np.ndarray) -> list[dict[str, Any]]:
    first, second = (
        [move_features(board, decode_move(move)) for board, move in zip(boards, own.tolist(), strict=True)]
        for own in proposals.T
    )
    columns = {
        name: [np.array([row[name] for row in own], float) for own in (first, second)] for name in first[0]
    }
    return [
        {
            "feature": name,
            **{
                key: asdict(mean_by_game(x, games))
                for key, x in (("first", a), ("second", b), ("difference", b - a))
            },
        }
        for name, (a, b) in columns.items()
    ]


def _board_table(boards: list[chess.Board], second: np.ndarray) -> list[dict[str, Any]]:
    rows = list(map(board_features, boards)) if 0 < second.mean() < 1 else [{}]
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    return [
        {
            "feature": name,
            "first": float(x[~second].mean()),
            "second": float(x[second].mean()),
            "a_w": max(size, 1 - size),
        }
        for name, x in columns.items()
        for size in [effect_size(x[second], x[~second])]
    ]


def _attention(
    arena: Arena, model: ManagerModel, games: Games, proposals: np.ndarray
) -> tuple[list[attention.Contrast], list[Any]]:
    from tabiya.centaur.network import tokens_of

    boards, rng = games.lines.boards, np.random.default_rng(arena.setup.seed)
    survey, looks = boards.legal_moves(), attention.on_real_squares(model, boards, tokens_of(boards))
    moves = {f"{member} member": own for member, own in zip(("first", "second"), proposals.T, strict=True)}
    moves[f"engine, depth {THIRD_PARTY_DEPTH}"] = arena.expert(THIRD_PARTY_DEPTH).moves(games.lines)
    random_moves = survey.moves[np.arange(len(boards)), rng.integers(survey.counts)]
    contrasts = attention.square_contrasts(model, boards, arena.setup.seed) + attention.move_contrasts(
        looks, moves, random_moves
    )
    return contrasts, [
        {"fen": fen, "attention": own} for fen, own in zip(boards[:6].fens(), looks[:6].tolist(), strict=True)
    ]


def explain_team(
    setup: Setup,
    folder: PathLike,
    *,
    model: ManagerModel | None = None,
    concepts: Sequence[Concept] = (),
    openings: Sequence[str] = (),
    games: int = 200,
    judge: Judge | None = None,
) -> dict[str, Any]:
    """Write explanation.json and .html, and concept-manager.pl, a rule list fitted to the judge's labels.

    A ``model`` adds its attention, and retold-manager.pl, a rule list fitted to its leanings.
    """
    folder, judge, names = Path(folder), judge or Judge(), [network.name for network in setup.networks]
    with setup.opened() as arena:
        found = _decisions(arena, judge, openings, games)
        rows = np.random.default_rng(setup.seed).permutation(len(found.games))[:MOST_LOOKED_AT]
        looked, ids, advantages = found.games[rows], found.games.ids, found.advantages
        contrasts, maps = _attention(arena, model, looked, found.proposals[rows]) if model else ([], [])
    boards = list(map(chess.Board, looked.lines.boards.fens()))
    holds = in_view(concepts, positions_of(found.games.lines.boards.fens(), ids), "mover") > 0
    held = mixed(ids, setup.seed) % np.uint64(3) == 0
    held = held if 0 < held.mean() < 1 else ids == ids[0]
    rule_list = learn_rule_list(concepts, holds[:, ~held], advantages[~held])
    choices = {
        "the usual member": np.full(len(ids), rule_list.usual),
        "the concept manager": rule_list.choices(holds),
    }
    retold = None
    if model:
        check_team(model, setup)
        choices[model.name] = own = (leanings := model.leanings(found.games.lines.boards)) > 0
        retelling = learn_rule_list(concepts, holds[:, ~held], leanings[~held])
        choices[f"{model.name}, retold"] = guesses = retelling.choices(holds)
        retold = {
            "rules": retelling.describe(names),
            "agreement": asdict(mean_by_game((guesses == own)[held], ids[held])),
            "majority": float(max(own[held].mean(), 1 - own[held].mean())),
        }
        write_text(folder / "retold-manager.pl", retelling.to_prolog(names))
    figures = {
        "team": names,
        "games": games,
        "decisions": len(ids),
        "judge": str(judge),
        "advantage": asdict(mean_by_game(advantages, ids)),
        "attention": [one.to_json() for one in contrasts],
        "heat_maps": maps,
        "board_features": _board_table(boards, choices[model.name][rows]) if model else [],
        "move_features": _move_habits(boards, found.proposals[rows], looked.ids),
        "concepts": list(map(asdict, rank_concepts(concepts, holds, advantages, ids))),
        "rules": rule_list.describe(names),
        "retold": retold,
        "gains": {
            name: asdict(mean_by_game(((own - 0.5) * advantages)[held], ids[held]))
            for name, own in choices.items()
        },
    }
    write_text(folder / "concept-manager.pl", rule_list.to_prolog(names))
    write_json(folder / "explanation.json", envelope("team-explanation", 1, {"seed": setup.seed}) | figures)
    report.write_explanation(figures, contrasts, folder)
    return figures
