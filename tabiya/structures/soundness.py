"""When a plan works: an engine judges its move wherever it is legal, and rules are induced from that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.kinds import ConceptsLike, as_concepts
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.fen import decode_move
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.tags import game_title
from tabiya.engines.analysis import Analysis, analyse
from tabiya.engines.analyst import AnalysisSettings
from tabiya.engines.uci import EngineSpec
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import muted, notice
from tabiya.rules.conditions import MoveExample, PlanConditions, in_scope
from tabiya.rules.plan_moves import PlanMove
from tabiya.rules.sound_rules import FEWEST_POSITIONS, JudgedMove, RuleSettings, learn_conditions
from tabiya.stats import FEWEST_GAMES, mixed

DEPTH = 10
SAMPLE = 2_000  # positions
LINE_PLIES = 5  # of an example's line, after the move


@dataclass(frozen=True, kw_only=True)
class MoveJudge:
    """An engine with its limits. Raises ``MissingDependencyError`` if it is not found."""

    engine: EngineSpec
    depth: int = DEPTH
    scheduler: str | Runner | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        AnalysisSettings(self.engine, self.depth).engine.path()

    def judge(self, move: PlanMove, positions: Positions, minutes: float | None) -> JudgedMove:
        """The positions in which the move was judged in time, or before, with what it loses there."""
        with muted():
            analysis = analyse(
                positions,
                self.engine,
                depth=self.depth,
                moves=move.codes(positions),
                minutes=minutes,
                scheduler=self.scheduler,
                workers=self.workers,
            )
        rows = np.flatnonzero(analysis.done)
        return JudgedMove(
            move=move,
            positions=positions[rows],
            chances=analysis.winning_chances[rows],
            losses=analysis.losses[rows],
            engine=analysis.engine or self.engine.command,
            depth=self.depth,
            example=lambda row: _example(analysis, int(rows[row])),
        )


def _example(analysis: Analysis, row: int) -> MoveExample:
    positions, reply = analysis.positions, analysis.replies[row]
    board, move = positions.board(row), decode_move(int(analysis.moves[row]))
    board.fullmove_number = int(positions[row].as_played().ply[0]) // 2 + 1
    answers = reply.moves[:LINE_PLIES] if reply else []
    tags = positions[row].as_played().tags(0)
    title = game_title(tags) if any(tags.get(side, "?") != "?" for side in ("White", "Black")) else ""
    is_turned = positions.games.turned[positions.row[row]]
    return MoveExample(
        fen=board.fen(),
        move=move.uci(),
        loss=round(float(analysis.losses[row]), 6),
        line=board.variation_san([move, *answers]),
        best=board.variation_san(analysis.lines[row][0].moves[:1]),
        reply=answers[0].uci() if answers else "",
        game=f"{title} (colours reversed)" if title and is_turned else title,
    )


def sampled(positions: Positions, size: int, seed: int) -> Positions:
    """At most so many different diagrams, in an order that only they and the seed decide.

    So a longer run begins with the positions of a shorter one, and finds them in the cache.
    """
    boards = positions.squares.astype(np.uint64) @ mixed(np.arange(64))
    return positions[np.unique(mixed(boards, seed), return_index=True)[1][:size]].trimmed()


def legal_samples(moves: Sequence[PlanMove], size: int, seed: int, positions: Positions) -> list[Positions]:
    """For each move, a sample of the positions in which it is legal."""
    return [sampled(positions[move.codes(positions) > 0], size, seed) for move in moves]


def joined_samples(shards: Iterable[list[Positions]], size: int, seed: int) -> list[Positions]:
    """What ``legal_samples`` would give for all the shards, from what it gives for each."""
    samples: list[Positions] = []
    for found in shards:
        pairs = zip(samples, found, strict=False)
        samples = [sampled(Positions.concat(pair), size, seed) for pair in pairs] or found
    return samples


def legal_sample(move: PlanMove, source: PositionsLike, plies: Plies, size: int, seed: int) -> Positions:
    """A sample of the positions in which a move is legal. Games are read a shard at a time."""
    choose = partial(legal_samples, [move], size, seed)
    if not isinstance(source, Games):
        return choose(as_positions(source, plies))[0]
    with open_runner(None) as runner:
        return joined_samples(source.map_positions(choose, plies, "diagram", runner), size, seed)[0]


def _scope(source: PositionsLike, positions: Positions) -> tuple[tuple[Concept, ...], ...]:
    """The part of the games' ``where`` that speaks of the board alone, and holds in all the positions."""
    condition = source.condition if isinstance(source, Games) else None
    scope = []
    for group in condition.groups if condition else ():
        at_once = [with_defaults(concept).at_once() for concept in as_concepts(group)]
        usable = [concept for concept in at_once if not with_defaults(concept).needs_moves()]
        values = evaluate_all(usable, positions)
        met = tuple(concept for concept, holds in zip(usable, values, strict=True) if (holds > 0).any())
        if met and in_scope([met], positions).all():
            scope.append(met)
    return tuple(scope)


def induce_conditions(
    games: PositionsLike,
    plan: str,
    concepts: ConceptsLike = (),
    *,
    engine: str | PathLike | EngineSpec = "stockfish",
    depth: int = DEPTH,
    minutes: float | None = None,
    move: Span | None = None,
    ply: Span | None = None,
    sample: int = SAMPLE,
    relations: bool = True,
    leaves: int = 6,
    conditions: int = 3,
    holdout: float = 0.3,
    seed: int = 0,
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> PlanConditions:
    """Learn short rules for when a move is sound: when it loses under 5 points of winning chances.

    An engine judges the move in positions where it is legal, played or not. Its results are cached, so the
    same call goes on where ``minutes`` stopped it. Only rules that hold up on held-out games are kept.

    Args:
        games: Games, usually narrowed to a structure by ``where``; or positions, or FENs.
        plan: A move, such as ``"d4-d5"`` or ``"...f5"``. A longer plan is judged by its decisive move.
        concepts: Concepts that the rules may use beside the relations, such as ``Rules.read().concepts``.
        engine: A UCI engine's name or path, or an ``EngineSpec`` with its options.
        depth: How deep the engine searches.
        minutes: When to stop searching, and learn from the positions that have been judged.
        move: Only the positions at these moves, such as ``"12-25"``. By default, at any move.
        ply: The same, in half-moves.
        sample: The most positions to judge.
        relations: Whether relations of the position are used. Those of the move always are.
        leaves: The most rules.
        conditions: The most conditions in a rule.
        holdout: The share of the games that is held out.
        seed: The seed of the sample, the split and the tree.
        scheduler: ``"threads"``, ``"processes"``, ``"local"``, or the address of a Dask scheduler.
        workers: How many engines run at once; by default, one for each core.

    Returns:
        The ``rules``, each with its figures and two examples, and their ``auc`` beside that of squares alone.

    Raises:
        EmptySelectionError: If the move is legal in too few positions, or too few were judged in time.
        MissingDependencyError: If the engine is not found.

    Example:
        found = tabiya.induce_conditions(tabiya.sample_games(), "e4-e5", move="12-20", depth=4, sample=200)
        print(found.summary, *found.rules, sep="\\n")
    """
    decisive = PlanMove.of(str(plan))
    settings = RuleSettings(
        concepts=as_concepts(concepts, allow_empty=True),
        relations=relations,
        leaves=leaves,
        conditions=conditions,
        holdout=holdout,
        seed=seed,
    )
    if sample < FEWEST_POSITIONS:
        raise InputError(f"`sample` must be at least {FEWEST_POSITIONS}, not {sample}.")
    judge = MoveJudge(engine=EngineSpec.of(engine), depth=depth, scheduler=scheduler, workers=workers)
    plies = Plies(move=move, ply=ply, turn="both" if move is not None else None)
    positions = legal_sample(decisive, games, plies, sample, seed)
    if not settings.are_enough(positions):
        hint = " A move of Black's begins with three dots." if decisive.side == "white" else ""
        raise EmptySelectionError(
            f"{decisive.side.title()} can play {decisive} in {len(positions):,} different positions, from "
            f"{positions.game_count:,} games. Rules need {FEWEST_POSITIONS} positions, with {FEWEST_GAMES} "
            f"games to hold out. Give more games, or more moves of each.{hint}"
        )
    judged = judge.judge(decisive, positions, minutes)
    if len(judged.positions) < len(positions):
        ran_out = f"ran out after {len(judged.positions):,} of {len(positions):,} positions"
        if not settings.are_enough(judged.positions):
            raise EmptySelectionError(f"the time {ran_out}, which is too few. Run this again to go on.")
        notice(f"The time {ran_out}. The rules are from those. Run this again to go on.")
    return replace(learn_conditions(judged, settings), scope=_scope(games, positions))
