"""Explain a manager as *Modeling the Centaur* does, and in concepts, on fresh games of the random manager."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import chess
import numpy as np

from tabiya.centaur.arena import Arena, GameBatch, Setup
from tabiya.centaur.attention import AttentionSamples, attention_by_square, move_tests, square_tests
from tabiya.centaur.concepts import learn_rule_list, rank_concepts
from tabiya.centaur.decisions import Decisions, Judge, gather_decisions, held_out_games
from tabiya.centaur.encoding import tokens_of
from tabiya.centaur.features import board_features, move_features
from tabiya.centaur.learned_openings import opening_key, openings_comment
from tabiya.centaur.managers import Manager, check_team
from tabiya.centaur.matches import WRITER
from tabiya.centaur.models import ManagerModel
from tabiya.centaur.report import write_explanation
from tabiya.centaur.results import BoardFeature, GameMean, HeatMap, MoveFeature, Surrogate, TeamExplanation
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.fen import decode_move
from tabiya.datasets.snapshots import positions_of
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike, check_folder, together, write_text
from tabiya.probes.targets import in_view
from tabiya.progress import notice, task
from tabiya.stats import effect_size
from tabiya.stored import envelope, write_json
from tabiya.training import check_integer

BATCH = 200
ENGINE_DEPTH = 5  # of the third player, whose moves the attention is also tested against
MAX_POSITIONS = 8_000  # for attention and features, as in the paper
HEAT_MAPS = 6
FIRST_ID = 500_000_000  # far from those of training games
CONCEPT_MANAGER, RETOLD_MANAGER = "concept-manager.pl", "retold-manager.pl"
EXPLANATION_FILES = (
    "explanation.json",
    "explanation.html",
    "attention.png",
    "habits.png",
    CONCEPT_MANAGER,
    RETOLD_MANAGER,
)


def _decisions(arena: Arena, judge: Judge, openings: Sequence[str], games: int) -> Decisions:
    rng = np.random.default_rng([arena.setup.seed, FIRST_ID])
    parts = []
    with task("Gathering disagreements", games, "games") as advance:
        for ids in np.array_split(FIRST_ID + np.arange(games), math.ceil(games / BATCH)):
            parts.append(gather_decisions(arena, Manager(), judge, openings, ids, 40 * len(ids), rng))
            advance(len(ids))
    decisions = Decisions.concat(parts)
    if len(np.unique(decisions.games.ids)) < 2:
        raise EmptySelectionError("the members hardly ever disagree, so there is nothing to explain.")
    return decisions


def _columns(rows: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def _move_table(boards: list[chess.Board], proposals: np.ndarray, games: np.ndarray) -> list[MoveFeature]:
    def features_of(member: int) -> dict[str, np.ndarray]:
        moves = map(decode_move, proposals[:, member].tolist())
        return _columns([move_features(board, move) for board, move in zip(boards, moves, strict=True)])

    first, second = features_of(0), features_of(1)
    return [
        MoveFeature(
            feature=name,
            first=GameMean.of(first[name], games),
            second=GameMean.of(second[name], games),
            difference=GameMean.of(second[name] - first[name], games),
        )
        for name in first
    ]


def _board_table(boards: list[chess.Board], chose_second: np.ndarray) -> list[BoardFeature]:
    """Empty if the manager always chose the same member."""
    if chose_second.all() or not chose_second.any():
        return []
    table = []
    for name, values in _columns([board_features(board) for board in boards]).items():
        first, second = values[~chose_second], values[chose_second]
        a_w = effect_size(second, first)
        table.append(BoardFeature(name, float(first.mean()), float(second.mean()), max(a_w, 1 - a_w)))
    return table


def _attention(
    arena: Arena, model: ManagerModel, games: GameBatch, proposals: np.ndarray
) -> tuple[list[AttentionSamples], list[HeatMap]]:
    boards, seed = games.lines.boards, arena.setup.seed
    attention = attention_by_square(model, boards, tokens_of(boards))
    moves = {
        "first member": proposals[:, 0],
        "second member": proposals[:, 1],
        f"engine, depth {ENGINE_DEPTH}": arena.expert(ENGINE_DEPTH).moves(games.lines),
    }
    legal = boards.legal_moves()
    random_moves = legal.moves[np.arange(len(boards)), np.random.default_rng(seed).integers(legal.counts)]
    heat_maps = [HeatMap(fen, attention[row].tolist()) for row, fen in enumerate(boards[:HEAT_MAPS].fens())]
    return square_tests(model, boards, seed) + move_tests(attention, moves, random_moves), heat_maps


def _board_concepts(concepts: Sequence[Concept]) -> list[Concept]:
    """Those that a manager could use: it sees the position, and not the moves around it."""
    kept = [concept.at_once() for concept in map(with_defaults, concepts) if not concept.needs_moves()]
    if len(kept) < len(concepts):
        notice(
            f"Left out {len(concepts) - len(kept):,} of the concepts: they speak of a game's moves, "
            "and a manager sees only the position."
        )
    return kept


def explain_team(
    setup: Setup,
    folder: PathLike,
    *,
    model: ManagerModel | None = None,
    concepts: Sequence[Concept] = (),
    openings: Sequence[str] = (),
    games: int = 200,
    judge: Judge | None = None,
) -> TeamExplanation:
    """Find where each member's move is better, in ``games`` fresh games of the random manager.

    Writes explanation.json, explanation.html, and concept-manager.pl, a rule list fitted to the judge's
    labels. A ``model`` adds its attention, and retold-manager.pl, a rule list fitted to its logits. Concepts
    of any kind are ranked, but those that need a game's moves are left out, and rules use only those that
    Prolog can say. Raises ``EmptySelectionError`` if the members disagree in fewer than two games.
    """
    check_integer("games", games, 2)
    folder, judge = Path(folder), judge or Judge()
    check_folder(folder, WRITER, EXPLANATION_FILES)
    concepts = _board_concepts(concepts)
    names = [network.name for network in setup.networks]
    attention: list[AttentionSamples] = []
    heat_maps: list[HeatMap] = []
    with setup.opened() as arena:
        decisions = _decisions(arena, judge, openings, games)
        rows = np.random.default_rng(setup.seed).permutation(len(decisions.games))[:MAX_POSITIONS]
        sample, sample_proposals = decisions.games[rows], decisions.proposals[rows]
        if model:
            attention, heat_maps = _attention(arena, model, sample, sample_proposals)
    sample_boards = [chess.Board(fen) for fen in sample.lines.boards.fens()]
    boards, ids, advantages = decisions.games.lines.boards, decisions.games.ids, decisions.advantages
    holds = in_view(concepts, positions_of(boards.fens(), ids), "mover") > 0
    held_out = held_out_games(ids, setup.seed, 3)

    rule_list = learn_rule_list(concepts, holds[:, ~held_out], advantages[~held_out])
    managers = {CONCEPT_MANAGER: (rule_list, openings)}
    choices = {
        "the usual member": np.full(len(ids), rule_list.default),
        "the concept manager": rule_list.choices(holds),
    }
    retold, board_table = None, []
    if model:
        check_team(model, setup)
        logits = model.logits(boards)
        surrogate = learn_rule_list(concepts, holds[:, ~held_out], logits[~held_out])
        managers[RETOLD_MANAGER] = surrogate, [*openings, *model.provenance.get("openings", ())]
        by_model, by_surrogate = logits > 0, surrogate.choices(holds)
        choices |= {model.name: by_model, f"{model.name}, retold": by_surrogate}
        second_share = float(by_model[held_out].mean())
        retold = Surrogate(
            rules=surrogate.describe(names),
            agreement=GameMean.of((by_surrogate == by_model)[held_out], ids[held_out]),
            majority=max(second_share, 1 - second_share),
        )
        board_table = _board_table(sample_boards, by_model[rows])

    explanation = TeamExplanation(
        team=names,
        games=games,
        decisions=len(ids),
        judge=str(judge),
        advantage=GameMean.of(advantages, ids),
        attention=[samples.summary() for samples in attention],
        heat_maps=heat_maps,
        board_features=board_table,
        move_features=_move_table(sample_boards, sample_proposals, sample.ids),
        concepts=rank_concepts(concepts, holds, advantages, ids),
        rules=rule_list.describe(names),
        retold=retold,
        gains={
            name: GameMean.of(((chosen - 0.5) * advantages)[held_out], ids[held_out])
            for name, chosen in choices.items()
        },
    )
    description = envelope("team-explanation", 1, {"seed": setup.seed})
    with together(folder, WRITER, EXPLANATION_FILES):
        for name, (rules, learned) in managers.items():
            record = openings_comment(map(opening_key, learned))
            write_text(folder / name, f"{rules.to_prolog(names)}\n{record}")
        write_json(folder / "explanation.json", description | asdict(explanation))
        write_explanation(explanation, attention, folder)
    return explanation
