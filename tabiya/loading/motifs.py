"""``discover_motifs``: discovery, with an engine to play on before it and the library's names after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from tabiya.ccas.combinations import discovery
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.combinations.findings import PLAYED, DiscoveredMotifs, LibraryMatch
from tabiya.ccas.combinations.page import is_special_case
from tabiya.concepts.inputs import GamesLike
from tabiya.datasets.colours import with_columns
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import BLACK_WON, WHITE_WON, GameTable
from tabiya.engines.analysis import analyse
from tabiya.engines.uci import EngineSpec
from tabiya.errors import InputError, MissingDependencyError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice, task
from tabiya.rules.named import NamedConcept, Rules
from tabiya.rules.swipl import PROLOG_FILES
from tabiya.stats import mixed

DEPTH, MINUTES = 10, 3.0
WINNING = 150  # centipawns; a winner with less won on time or by default, and the game is left as it is
AGREEMENT, LIKENESS = 0.6, 0.35  # the F1 at which a motif takes a concept's name, and resembles it
SPECIAL_CASE = 0.8  # the share of a motif's occurrences that a concept must have, to be its general form
JUDGED_MOVES = 20_000  # on which the motifs are compared with the library, about
# These are among the library's tactics, and say too little to name a motif by.
NO_MOTIFS = ("mid_exchange", "pawn_exchange", "bishop_en_prise", "checkmate")
ANY_WIN = "1. X moves; wins"


class _OutOfTimeError(Exception):
    """Some games were not played out."""


@dataclass(frozen=True)
class PlayingOn:
    """Called with games, it adds an engine's best line to each that was resigned.

    With ``must_finish``, it raises ``_OutOfTimeError`` if the time runs out.
    """

    engine: EngineSpec
    depth: int
    minutes: float
    must_finish: bool
    runner: Runner

    def __call__(self, games: GameTable) -> GameTable:
        rows = np.flatnonzero(np.isin(games.outcomes, (WHITE_WON, BLACK_WON)) & (games.lengths > 0))
        rows = rows[np.argsort(mixed(games.ids[rows], 0), kind="stable")]  # so that any part is a fair sample
        if not len(rows):
            notice("None of these games was won, so the engine has nothing to play out.")
            return games
        ends = Positions.at(games, rows, games.lengths[rows])
        analysis = analyse(ends, self.engine, depth=self.depth, minutes=self.minutes, scheduler=self.runner)
        if self.must_finish and not analysis.done.all():
            raise _OutOfTimeError
        for_winner = np.where(ends.white_to_move == (games.outcomes[rows] == WHITE_WON), 1, -1)
        moves = games.column("moves").to_pylist()
        for index in np.flatnonzero(for_winner * analysis.scores >= WINNING).tolist():
            moves[rows[index]] += [code for line in analysis.lines[index][:1] for code in line.codes]
        longer = pa.array(moves, games.column("moves").type)
        arrow = with_columns(games.without_annotations().arrow, {"moves": longer})
        return GameTable(arrow.append_column(PLAYED, pa.array(games.lengths)))


def _library_tactics(rules: Rules) -> dict[str, list[NamedConcept]]:
    """White's and Black's concept, by the name of each of the library's tactics."""
    tactics = (PROLOG_FILES / "tactics.pl").read_text(encoding="utf-8")
    ids = [
        concept.id for concept in rules.concepts if f"\nconcept({concept.id.partition('(')[0]}(" in tactics
    ]
    names = [id_.removesuffix("(white)") for id_ in ids if id_.endswith("(white)")]
    return {
        name: [rules[f"{name}({side})"] for side in ("white", "black")]
        for name in names
        if name not in NO_MOTIFS and f"{name}(black)" in ids
    }


def _spans(combinations: Sequence[Combination], games: GameTable) -> tuple[Positions, list[np.ndarray]]:
    """The moves that win or belong to a motif, and for each motif a row of them for each occurrence.

    An occurrence has its player's moves, up to the one after its last reply. Of many games, some are taken.
    """
    games = games.take(np.argsort(mixed(games.ids, 0), kind="stable"))
    wins = Combination.parse(ANY_WIN).scan(games, Plies(), "diagram")
    judged_rows = Plies().rows_and_steps(games)[0][np.cumsum(wins) <= JUDGED_MOVES]
    games = games.take(np.arange(judged_rows[-1] + 1))
    rows, steps = Plies().rows_and_steps(games)
    spans = []
    for combination, bits in zip(
        combinations, Combination.scan_many(combinations, games, Plies()), strict=True
    ):
        first = np.flatnonzero(np.unpackbits(bits))[:, None]
        later = np.arange(0, combination.length + 1, 2)
        spans.append(first + later * (steps[first] + later <= games.lengths[rows[first]]))
    used = np.unique(np.concatenate([np.flatnonzero(wins[: len(rows)]), *(span.ravel() for span in spans)]))
    return Positions.at(games, rows[used], steps[used]), [np.searchsorted(used, span) for span in spans]


def library_matches(
    combinations: Sequence[Combination], games: GameTable, rules: Rules
) -> list[LibraryMatch | None]:
    """What the library calls each combination, going by the winning moves of some games.

    The library's tactics must win by force, so a win counts only where it does. A name goes to the one
    combination that agrees with it best. Others are special cases of the narrowest concept that nearly
    always holds where they do, or whose bearer they imply.
    """
    tactics = _library_tactics(rules)
    names, (moves, spans) = list(tactics), _spans(combinations, games)
    is_sound = Combination.parse(ANY_WIN).at_once().evaluate(moves)
    spans = [
        span[is_sound[span[:, 0]]] if combination.outcome else span
        for combination, span in zip(combinations, spans, strict=True)
    ]
    holds = np.zeros((len(names), len(moves)), bool)
    with task("Matching the library's names", 2, "sides") as advance:
        for side, is_mover in enumerate((~moves.white_to_move, moves.white_to_move)):
            concepts = [pair[side] for pair in tactics.values()]
            holds[:, is_mover] = rules.evaluate_many(concepts, moves[np.flatnonzero(is_mover)])
            advance(1)
    precision = np.array([holds[:, span].any(2).sum(1) / max(len(span), 1) for span in spans])
    recall = np.array([holds[:, np.unique(span)].sum(1) for span in spans]) / np.maximum(holds.sum(1), 1)
    agreement = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    agreement[[combination.side != "either" for combination in combinations]] = 0
    bearers: dict[int, int] = {}  # the concept of each combination that takes a name
    for best in np.argsort(-agreement, axis=None, kind="stable").tolist():
        motif, concept = divmod(best, len(names))
        if (
            agreement[motif, concept] >= AGREEMENT
            and motif not in bearers
            and concept not in bearers.values()
        ):
            bearers[motif] = concept

    def nearest(motif: int) -> LibraryMatch | None:
        wider = np.flatnonzero(precision[motif] >= SPECIAL_CASE).tolist()
        wider += [
            its for other, its in bearers.items() if is_special_case(combinations[motif], combinations[other])
        ]
        if motif in bearers:
            return LibraryMatch(*words[bearers[motif]], "same")
        if wider:
            name, title = words[max(wider, key=lambda concept: recall[motif, concept])]
            return LibraryMatch(name, title, "special case")
        is_like = agreement[motif].max() >= LIKENESS
        name, title = words[agreement[motif].argmax()]
        return LibraryMatch(name, title, "resembles") if is_like else None

    words = [(name, pair[0].name.removesuffix(" (White)")) for name, pair in tactics.items()]
    return list(map(nearest, range(len(combinations))))


def _named(found: DiscoveredMotifs) -> DiscoveredMotifs:
    try:
        rules = Rules.read()
    except MissingDependencyError:
        notice('With SWI-Prolog installed, the motifs would get the library\'s names, such as "fork".')
        return found.named([None] * len(found))
    return found.named(library_matches([motif.combination for motif in found], found.sample, rules))


def discover_motifs(
    games: GamesLike,
    against: GamesLike | None = None,
    *,
    motifs: int = 40,
    engine: str | PathLike | EngineSpec | None = None,
    depth: int = DEPTH,
    minutes: float = MINUTES,
    seed: int = 0,
    scheduler: str | Runner | None = None,
) -> DiscoveredMotifs:
    """The tactical motifs of some games, found with no labels by explaining why each win worked.

    They are named afterwards, after the library's concepts that they agree with. Without SWI-Prolog they
    only get labels. Raises ``EmptySelectionError`` if too few lines win, or if no motif is peculiar.

    Args:
        games: Games or puzzles. With a ``where``, the motifs are those peculiar to its positions.
        against: Other games. The motifs are then those peculiar to ``games``, with any squares that matter.
        motifs: How many to find, at most.
        engine: A UCI engine, such as ``"stockfish"``, to play out the games that were resigned.
        depth: How deep the engine searches.
        minutes: The engine's time, for each side of a comparison. Its results are cached.
        seed: For the sample that is explained when there are many games, and for the examples.
        scheduler: ``"threads"``, ``"processes"``, ``"local"``, or the address of a Dask scheduler.

    Returns:
        The motifs, best first, each with its ``name``, ``combination``, ``games`` and ``examples``.

    Example:
        for motif in tabiya.discover_motifs(tabiya.sample_games(), motifs=5):
            print(motif.name, motif.games, motif.combination.describe())
    """
    if not minutes >= 0:
        raise InputError(f"`minutes` must be at least 0, not {minutes}.")
    made = {"against": against.origin} if against is not None and hasattr(against, "origin") else {}
    with open_runner(scheduler) as runner:
        discover = partial(
            discovery.discover_motifs, games, against, motifs=motifs, seed=seed, scheduler=runner
        )
        found = None
        if engine is not None:
            spec = EngineSpec.of(engine)
            name = Path(spec.path()).name
            is_comparison = against is not None or bool(getattr(games, "condition", None))
            try:
                found = discover(play_on=PlayingOn(spec, depth, minutes, is_comparison, runner))
                made["engine"] = name
            except _OutOfTimeError:
                notice("A comparison needs all its games played out, so this one is made without the engine.")
        found = found or discover()
    return _named(replace(found, provenance={**found.provenance, **made}).scored_for_players())
