"""``learn_motif``: a definition from examples, in each of which the motif occurs somewhere."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.ccas.combinations.clauses import ChosenMoves
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.motifs.combination_search import best_combination, log_likelihood_ratio
from tabiya.ccas.motifs.examples import ExampleGames, GameSample, as_white_moves, examples_and_others, thinned
from tabiya.ccas.motifs.motif import Motif
from tabiya.ccas.motifs.search import WHITE_HAS_MOVED, MotifSearch, says_white_has_moved
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import comment, name_for, readable_atom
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
from tabiya.schema import estimate_keys
from tabiya.stats import Estimate, bootstrap, bootstrap_estimate, uniform_keys

LEARNED_POSITIONS = 40_000, 120_000  # the most that the search looks at: of the examples, and of the others
COMBINATION_GAMES = 300, 4_000  # the same, for the search for a combination
FEWEST_EXAMPLES = 5  # to learn from
HOLDOUT, FEWEST_TO_HOLD_OUT = 0.2, 15  # by default, fewer examples are all learned from
ENOUGH_EXAMPLES = 50  # for their F1 to be trusted
MOST_ODDS = 100  # other games for each example: a few examples do not show that a motif is any rarer
SELECTOR_NATS = 8.0  # the cost of choosing one selector among thousands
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
    """What ``learn_motif`` found. ``score`` is on held-out games, and is None if there were none."""

    motif: Motif | Combination
    score: MotifScore | None
    pattern_scores: tuple[MotifScore, ...]  # of each of the `forms` alone, if there is a score
    learned_examples: int
    learned_others: int
    shown: Positions  # some positions of the examples in which it holds; for patterns, White has moved
    provenance: Mapping[str, Any]

    def _repr_svg_(self) -> str:
        return self.motif.illustrate(self.shown[0]).svg(title=self.motif.name)

    @property
    def forms(self) -> tuple[Pattern | Combination, ...]:
        """The motif's patterns, or its one combination."""
        return self.motif.patterns if isinstance(self.motif, Motif) else (self.motif,)

    def to_json(self) -> dict[str, Any]:
        """The forms as text, and the held-out figures. Those are None if no game was held out."""
        motif, score = self.motif, self.score
        data: dict[str, Any] = {"name": motif.name, "kind": motif.to_json()["kind"]}
        data |= {"description": motif.describe(), "patterns": list(map(str, self.forms))}
        for name in ("f1", "precision", "recall"):
            data |= estimate_keys(name, getattr(score, name, None))
        return data | {
            "chance_f1": score and score.chance_f1,
            "learned": {"examples": self.learned_examples, "others": self.learned_others},
            "held_out": {"examples": score.examples if score else 0, "others": score.others if score else 0},
        }

    def save(self, path: PathLike) -> None:
        """Write a concept file, Prolog to edit (``.pl``), or a picture of each form (``.html``)."""
        motif, score, suffix = self.motif, self.score, Path(path).suffix.lower()
        if suffix == ".pl":
            heading = (
                f"The motif '{motif.title}', learned by Tabiya from {self.learned_examples:,} examples.",
                f"On held-out games: precision {score.precision:.2f}, recall {score.recall:.2f}."
                if score
                else "No game was held out, so it has no score.",
            )
            rules = motif.to_prolog() if isinstance(motif, Motif) else _prolog_of(motif)
            write_text(path, "".join(map(comment, heading)) + "\n" + rules)
            return
        concepts: list[Concept] = [motif]
        if suffix in (".html", ".htm") and isinstance(motif, Motif):
            numbered = enumerate(motif.patterns, 1)
            concepts = [Motif(f"{motif.title}, form {n}", (pattern,), "white") for n, pattern in numbered]
        shown = replace(self.shown, origin={**self.provenance, "motif": self.to_json()})
        ConceptSet(concepts).measured(shown).save(path)


def _prolog_of(combination: Combination) -> str:
    """A rule file for an expert to edit, with a clause for each colour."""
    stem = readable_atom(f"learned_{name_for(combination.title)}")
    clauses = [
        f"{comment(combination.describe())}concept({stem}({side}), P) :-\n"
        f"    {replace(combination, side=side).prolog_goal()}.\n"
        for side in ("white", "black")
    ]
    return "\n".join([*clauses, f"title({stem}(_), {readable_atom(combination.title)}).\n"])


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


@dataclass(frozen=True, eq=False)
class _TrainingGames:
    """The games that a motif is learned from."""

    examples: GameTable
    others: GameTable
    plies: Plies
    odds: float  # other games for each example, in the whole selection

    @property
    def has_moves(self) -> bool:
        return not (self.examples.is_diagram.any() or self.others.is_diagram.any())

    def best_motif(self, max_patterns: int, max_length: int, beam: int, relations: bool) -> Motif | None:
        needs_mover = relations and self.has_moves
        with task("Learning the motif", 1) as advance:
            positions = as_white_moves(self.examples, self.plies)
            selectors = _common_selectors(positions, relations)
            search = MotifSearch(
                examples=ExampleGames(positions, selectors),
                others=ExampleGames(as_white_moves(self.others, self.plies), selectors),
                other_weight=self.odds * _count(self.examples) / _count(self.others),
                max_length=max_length,
                beam=beam,
                needs_mover=needs_mover,
            )
            found = search.best_patterns(max_patterns, advance)
        patterns = tuple(
            _pattern([selectors[number] for number in members], needs_mover) for members in found
        )
        return Motif("", patterns) if patterns else None

    def motif_or_combination(
        self, motif: Motif | None, max_length: int, seed: int
    ) -> Motif | Combination | None:
        """The best combination, if it accounts for the examples better than ``motif``, given their sizes.

        With enough examples it must have the higher F1 too.
        """
        tables = (
            thinned(games, self.plies, LEARNED_POSITIONS[1], seed, most)
            for games, most in zip((self.examples, self.others), COMBINATION_GAMES, strict=True)
        )
        examples, others = (ChosenMoves(games, *self.plies.rows_and_steps(games)) for games in tables)
        if not (learned := best_combination(examples, others, self.odds, max_length)):
            return motif
        if not motif:
            return learned.combination
        ratio, f1 = self._fit(learned.combination)
        motifs_ratio, motifs_f1 = self._fit(motif)
        is_likelier = ratio - learned.cost > motifs_ratio - SELECTOR_NATS * motif.size()
        is_better = is_likelier and (f1 > motifs_f1 or _count(self.examples) < ENOUGH_EXAMPLES)
        return learned.combination if is_better else motif

    def _fit(self, concept: Concept) -> tuple[float, float]:
        """Its ``log_likelihood_ratio`` and its F1."""
        found, alarmed = (_shows(concept, games, self.plies) for games in (self.examples, self.others))
        f1 = 2 * found.mean() / (found.mean() + 1 + self.odds * alarmed.mean())
        return log_likelihood_ratio(found, alarmed, self.odds), float(f1)

    def positions_showing(self, motif: Motif | Combination) -> Positions:
        if isinstance(motif, Motif):
            positions, motif = as_white_moves(self.examples, self.plies), replace(motif, side="white")
        else:
            positions = Positions.of(self.examples, self.plies)
        shown = positions[motif.evaluate(positions)]
        return shown[:: -(-len(shown) // SHOWN_POSITIONS)].trimmed()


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
    combinations: bool = True,
    beam: int = 6,
    holdout: float | None = None,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    seed: int = 0,
) -> LearnedMotif:
    """A motif that occurs somewhere, for either colour, in each of ``games``, and seldom in the others.

    It is a few patterns, or a combination if that accounts for the examples better. For a tactic, ten
    examples are enough. Raises ``EmptySelectionError`` for too few games, or if nothing tells them apart.

    Args:
        games: The examples. Positions stand for the whole games that they come from.
        against: The other games, less any examples. By default, those that only the ``tag`` filter left out.
        name: What to call the motif. By default, the tag's value or the file's name.
        max_patterns: The most forms that it may have.
        max_length: The most selectors in a form.
        relations: Whether to use relations, or only pieces on squares.
        combinations: Whether it may be a combination. Without ``relations`` it never is.
        beam: The width of the beam search. A wider one takes longer.
        holdout: The share of the games that are kept for scoring it: a fifth, or none under 15 examples.
        move: The moves at which it may occur, such as ``"15-25"``. By default, any.
        ply: The half-moves at which it may occur, in place of ``move``.
        turn: Only positions with ``"white"`` or ``"black"`` to move.
        seed: Fixes the samples, the held-out games and the intervals.

    Returns:
        The motif, with its precision, recall and F1 on the held-out games, if there are any.

    Example:
        games = tabiya.sample_games()
        learned = tabiya.learn_motif(games.where(tabiya.Pattern("[c6=wN]")), games, relations=False, beam=1)
        print(learned.motif.notation(), learned.score.f1)
    """
    if not (
        1 <= max_patterns <= 20 and 2 <= max_length <= 12 and 1 <= beam <= 1_000 and 0 <= (holdout or 0) < 1
    ):
        raise InputError(
            "`max_patterns` must be 1 to 20, `max_length` 2 to 12, `beam` 1 to 1,000, `holdout` below 1."
        )
    if against is None and not (isinstance(games, Games) and games.filter.tag):
        raise InputError("say which games are the examples, with `tag`; or which are not, with `against`.")
    plies = Plies(move=move, ply=ply, turn=turn)
    positive, negative = examples_and_others(games, against, plies, seed)
    if holdout is None:
        holdout = HOLDOUT if positive.games >= FEWEST_TO_HOLD_OUT else 0.0
    examples, held_examples = _split(positive, holdout, seed)
    others, held_others = _split(negative, holdout, seed)
    if min(_count(examples), _count(others)) < FEWEST_EXAMPLES:
        raise EmptySelectionError(
            f"there are {positive.games:,} examples and {negative.games:,} other games. Each kind needs "
            f"{FEWEST_EXAMPLES} to learn from, beside any held out. A tactic needs about ten examples."
        )
    odds = negative.games / positive.games
    training = _TrainingGames(
        examples=thinned(examples, plies, LEARNED_POSITIONS[0], seed),
        others=thinned(others, plies, LEARNED_POSITIONS[1], seed),
        plies=plies,
        odds=odds if positive.games >= ENOUGH_EXAMPLES else min(odds, MOST_ODDS),
    )
    patterns = training.best_motif(max_patterns, max_length, beam, relations)
    may_combine = combinations and relations and training.has_moves
    found = training.motif_or_combination(patterns, max_length, seed) if may_combine else patterns
    if not found:
        raise EmptySelectionError("no pattern tells the examples from the other games. Give more examples.")
    motif, score, each = replace(found, title=name or _title(games)), None, []
    if len(held_examples) and len(held_others):
        forms = [Motif("", (pattern,)) for pattern in motif.patterns] if isinstance(motif, Motif) else [motif]
        weight = negative.weight / positive.weight
        score, *each = (
            score_motif(one, held_examples, held_others, plies, weight, seed) for one in (motif, *forms)
        )
        if score.f1.interval and score.f1.interval[0] <= score.chance_f1:
            notice("On held-out games this is not clearly better than calling every game an example.")
    else:
        notice("No held-out score is possible: too few games are held out. Read the definition with care.")
    return LearnedMotif(
        motif=motif,
        score=score,
        pattern_scores=tuple(each),
        learned_examples=_count(training.examples),
        learned_others=_count(training.others),
        shown=training.positions_showing(motif),
        provenance={**getattr(games, "origin", {}), "holdout": holdout, "seed": seed},
    )
