"""``learn_motif``: a definition from examples, in each of which the motif occurs somewhere."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.ccas.motifs.examples import ExampleGames, GameSample, as_white_moves, examples_and_others, thinned
from tabiya.ccas.motifs.motif import Motif
from tabiya.ccas.motifs.search import WHITE_HAS_MOVED, MotifSearch, says_white_has_moved
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import comment
from tabiya.ccas.selectors import Selector
from tabiya.ccas.vocabulary import piece_placement, tactical_relations
from tabiya.concepts.inputs import GamesLike
from tabiya.concepts.protocol import Concept
from tabiya.concepts.search import matches_along
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, write_text
from tabiya.progress import notice, task
from tabiya.stats import Estimate, bootstrap, bootstrap_estimate, uniform_keys

LEARNED_POSITIONS = 40_000, 120_000  # the most that the search looks at: of the examples, and of the others
FEWEST_EXAMPLES = 5  # to learn from
RAREST_SELECTOR = 0.02  # the share of the examples that must show it
SHOWN_POSITIONS = 500  # that a saved motif is measured on, for its pictures
RESAMPLES = 2_000


@dataclass(frozen=True)
class MotifScore:
    """How well a concept finds the example games among the others. Intervals come from resampling games."""

    precision: Estimate
    recall: Estimate
    f1: Estimate
    chance_f1: float  # of calling every game an example, which is the best that a guess can do
    examples: int
    others: int


@dataclass(frozen=True, eq=False)
class LearnedMotif:
    """What ``learn_motif`` found. ``score`` is on held-out games."""

    motif: Motif
    score: MotifScore
    pattern_scores: tuple[MotifScore, ...]  # of each pattern alone
    learned_examples: int
    learned_others: int
    shown: Positions  # some positions of the examples in which it holds, turned so that White has moved
    provenance: Mapping[str, Any]

    def _repr_svg_(self) -> str:
        return self.motif.illustrate(self.shown[0]).svg(title=self.motif.name)

    def to_json(self) -> dict[str, Any]:
        """The patterns and their held-out figures."""
        data: dict[str, Any] = {"name": self.motif.name, "patterns": list(map(str, self.motif.patterns))}
        for name in ("f1", "precision", "recall"):
            estimate = getattr(self.score, name)
            data |= {name: estimate.mean, f"{name}_interval": estimate.interval}
        return data | {
            "chance_f1": self.score.chance_f1,
            "learned": {"examples": self.learned_examples, "others": self.learned_others},
            "held_out": {"examples": self.score.examples, "others": self.score.others},
        }

    def save(self, path: PathLike) -> None:
        """Write a concept file, Prolog to edit (``.pl``), or a picture of each pattern (``.html``)."""
        suffix = Path(path).suffix.lower()
        if suffix == ".pl":
            heading = (
                f"The motif '{self.motif.title}', learned by Tabiya from {self.learned_examples:,} examples.",
                f"On held-out games: precision {self.score.precision:.2f}, recall {self.score.recall:.2f}.",
            )
            write_text(path, "".join(map(comment, heading)) + "\n" + self.motif.to_prolog())
            return
        concepts = [self.motif]
        if suffix in (".html", ".htm"):
            numbered = enumerate(self.motif.patterns, 1)
            concepts = [
                Motif(f"{self.motif.title}, form {n}", (pattern,), "white") for n, pattern in numbered
            ]
        shown = replace(self.shown, origin={**self.provenance, "motif": self.to_json()})
        ConceptSet(concepts).measured(shown).save(path)


def _shows(concept: Concept, games: GameTable, plies: Plies) -> np.ndarray:
    """For each game, whether the concept holds at some chosen ply."""
    ids = np.repeat(games.ids, plies.steps(games)[1])
    return np.isin(np.unique(games.ids), ids[next(matches_along(games, [concept], plies, "diagram"))])


def score_motif(
    concept: Concept, examples: GameTable, others: GameTable, plies: Plies, other_weight: float, seed: int
) -> MotifScore:
    """``other_weight`` is how many other games each one here stands for, for each example here."""
    found, alarmed = _shows(concept, examples, plies), _shows(concept, others, plies)
    rng = np.random.default_rng(seed)
    hits, _ = bootstrap([found.sum(), (~found).sum()], rng, RESAMPLES)
    alarms = other_weight * bootstrap([alarmed.sum(), (~alarmed).sum()], rng, RESAMPLES)[0]
    return MotifScore(
        precision=bootstrap_estimate(hits / np.maximum(hits + alarms, 1e-9)),
        recall=bootstrap_estimate(hits / len(found)),
        f1=bootstrap_estimate(2 * hits / (hits + len(found) + alarms)),
        chance_f1=2 * len(found) / (2 * len(found) + other_weight * len(alarmed)),
        examples=len(found),
        others=len(alarmed),
    )


def _split(sample: GameSample, holdout: float, seed: int) -> tuple[GameTable, GameTable]:
    games = sample.table
    held_out = uniform_keys(games.split_hashes, seed) < holdout
    return games.take(np.flatnonzero(~held_out)), games.take(np.flatnonzero(held_out))


def _count(games: GameTable) -> int:
    return len(games.first_rows)


def _common_selectors(examples: Positions, relations: bool) -> list[Selector]:
    """Those that enough of the examples show."""
    selectors = (tactical_relations() + piece_placement() if relations else piece_placement()).selectors
    games = ExampleGames(examples, selectors)
    counts = games.extensions((), games.positions_of(np.ones(games.count, bool)))
    least = max(RAREST_SELECTOR * games.count, 2)
    return [selector for selector, count in zip(selectors, counts.tolist(), strict=True) if count >= least]


def _pattern(selectors: list[Selector], needs_mover: bool) -> Pattern:
    if needs_mover and not any(map(says_white_has_moved, selectors)):
        selectors = [*selectors, WHITE_HAS_MOVED]
    return Pattern(selectors)


def _title(games: GamesLike) -> str:
    """From a tag's value, such as "back rank mate" from ``Themes=backRankMate``; or else from the file."""
    if not isinstance(games, Games):
        return "motif"
    words = [test.partition("=")[2] for test in games.filter.tag or ()]
    text = " ".join(words) or Path(games.sources[0]).name.split(".")[0]
    return re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", text).strip() or "motif"


def learn_motif(
    games: GamesLike,
    against: GamesLike | None = None,
    *,
    name: str | None = None,
    max_patterns: int = 4,
    max_length: int = 6,
    relations: bool = True,
    beam: int = 6,
    holdout: float = 0.2,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    seed: int = 0,
) -> LearnedMotif:
    """A motif that occurs somewhere, for either colour, in each of ``games``, and seldom in the others.

    Raises ``EmptySelectionError`` for too few games, or if no pattern tells them apart.

    Args:
        games: The examples. Positions stand for the whole games that they come from.
        against: The other games, less any examples. By default, those that only the ``tag`` filter left out.
        name: What to call the motif. By default, the tag's value or the file's name.
        max_patterns: The most forms that it may have.
        max_length: The most selectors in a form.
        relations: Whether to use relations, or only pieces on squares.
        beam: The width of the beam search. A wider one takes longer.
        holdout: The share of the games that are kept for scoring it.
        move: The moves at which it may occur, such as ``"15-25"``. By default, any.
        ply: The half-moves at which it may occur, in place of ``move``.
        turn: Only positions with ``"white"`` or ``"black"`` to move.
        seed: Fixes the samples, the held-out games and the intervals.

    Returns:
        The motif, with its precision, recall and F1 on the held-out games.

    Example:
        games = tabiya.sample_games()
        learned = tabiya.learn_motif(games.where(tabiya.Pattern("[c6=wN]")), games, relations=False, beam=1)
        print(learned.motif.notation(), learned.score.f1)
    """
    if not (1 <= max_patterns <= 20 and 2 <= max_length <= 12 and 1 <= beam <= 1_000 and 0 < holdout < 1):
        raise InputError(
            "`max_patterns` must be 1 to 20, `max_length` 2 to 12, `beam` 1 to 1,000, `holdout` below 1."
        )
    if against is None and not (isinstance(games, Games) and games.filter.tag):
        raise InputError("say which games are the examples, with `tag`; or which are not, with `against`.")
    plies = Plies(move=move, ply=ply, turn=turn)
    positive, negative = examples_and_others(games, against, plies, seed)
    examples, held_examples = _split(positive, holdout, seed)
    others, held_others = _split(negative, holdout, seed)
    if (
        min(_count(examples), _count(others)) < FEWEST_EXAMPLES
        or not len(held_examples)
        or not len(held_others)
    ):
        raise EmptySelectionError(
            f"there are {positive.games:,} examples and {negative.games:,} other games. Each kind needs "
            f"{FEWEST_EXAMPLES} to learn from and one to hold out, and 50 for a definition worth trusting."
        )
    examples = thinned(examples, plies, LEARNED_POSITIONS[0], seed)
    others = thinned(others, plies, LEARNED_POSITIONS[1], seed)
    odds = negative.games / positive.games
    needs_mover = relations and not (examples.is_diagram.any() or others.is_diagram.any())
    with task("Learning the motif", 1) as advance:
        positions = as_white_moves(examples, plies)
        selectors = _common_selectors(positions, relations)
        search = MotifSearch(
            examples=ExampleGames(positions, selectors),
            others=ExampleGames(as_white_moves(others, plies), selectors),
            other_weight=odds * _count(examples) / _count(others),
            max_length=max_length,
            beam=beam,
            needs_mover=needs_mover,
        )
        found = search.best_patterns(max_patterns, advance)
    if not found:
        raise EmptySelectionError("no pattern tells the examples from the other games. Give more examples.")
    patterns = tuple(_pattern([selectors[number] for number in members], needs_mover) for members in found)
    motif = Motif(name or _title(games), patterns)
    weight = negative.weight / positive.weight
    whole, *each = (
        score_motif(replace(motif, patterns=some), held_examples, held_others, plies, weight, seed)
        for some in (patterns, *((pattern,) for pattern in patterns))
    )
    if whole.f1.interval and whole.f1.interval[0] <= whole.chance_f1:
        notice("On held-out games this definition is not clearly better than calling every game an example.")
    shown = positions[replace(motif, side="white").evaluate(positions)]
    return LearnedMotif(
        motif=motif,
        score=whole,
        pattern_scores=tuple(each),
        learned_examples=_count(examples),
        learned_others=_count(others),
        shown=shown[:: -(-len(shown) // SHOWN_POSITIONS)].trimmed(),
        provenance={**getattr(games, "origin", {}), "holdout": holdout, "seed": seed},
    )
