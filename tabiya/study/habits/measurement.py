"""``measure_habits``: choose the decisions, ask the policies, and compare their rates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.ccas.moves.bits import itemsets_of, move_bits
from tabiya.ccas.moves.rates import RateTable, all_answer, paired_difference, shares_of
from tabiya.concepts.kinds import ConceptsLike, listed_concepts
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.decisions import Decisions, Source, testable_after_moves
from tabiya.datasets.filters import Plies, has_the_move
from tabiya.datasets.games import Games
from tabiya.datasets.learned_games import is_learned
from tabiya.datasets.policies import PlayedMoves, Policy, RandomMoves, ask
from tabiya.datasets.sample import sample_positions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, check_folder, together, write_csv
from tabiya.progress import notice
from tabiya.schema import to_plain
from tabiya.stats import FEWEST_GAMES, false_discovery_rates
from tabiya.stored import envelope, write_json
from tabiya.study.habits.discovery import telling_concepts
from tabiya.study.habits.examples import Examples
from tabiya.study.habits.page import write_habits_page
from tabiya.study.habits.report import DATA, KIND, VERSION, Habit, HabitDifference, HabitReport
from tabiya.study.habits.words import habit_words
from tabiya.training import MAX_SEED, check_integer

WRITER, PAGE, TABLE, CONCEPTS = "habits", "habits.html", "habits.csv", "concepts.json"
MAX_POSITIONS, MOST_CONCEPTS = 1_000_000, 24
MINING_SHARE, MOST_MINED_POSITIONS = 0.4, 10_000


def _decisions(source: Source | Decisions, plies: Plies | None, count: int, seed: int) -> Decisions:
    """Up to ``count`` in which there was a choice. Of games, those in which a move was played."""
    if isinstance(source, Games):
        positions = sample_positions(source.with_moves(), count + 1, plies=plies, seed=seed)
        is_sample, origin = len(positions) > count, positions.origin
        positions = replace(positions.as_played(), origin=origin)
        kept = (positions.move_codes() > 0) | positions.games.is_diagram[positions.row]
        if player := source.filter.player:
            kept &= has_the_move(player, positions.games, positions.row, positions.white_to_move)
        decisions = Decisions.of(positions[kept])
    elif plies:
        raise InputError("`plies` chooses among the moves of games, and these positions are chosen already.")
    else:
        decisions = Decisions.of(source)
        is_sample = len(decisions) > count
    rows = np.flatnonzero(decisions.counts > 1)
    if not len(rows):
        raise EmptySelectionError("none of these positions has a choice of moves. Give other games or moves.")
    if is_sample:
        rows = np.sort(np.random.default_rng(seed).permutation(rows)[:count])
        notice(f"Took a sample of {len(rows):,} of the positions. Raise `positions` for more.")
    return decisions[rows]


def _named(policies: Policy | Iterable[Policy], decisions: Decisions) -> dict[str, Policy]:
    """The people first, if their moves are known. A name that is taken gets a number."""
    given = list(policies) if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
    named: dict[str, Policy] = {PlayedMoves.name: PlayedMoves()} if (decisions.played >= 0).any() else {}
    for policy in given:
        if not isinstance(policy, Policy):
            raise InputError("`policies` must be policies. Make each with tabiya.load_policy.")
        if isinstance(policy, PlayedMoves | RandomMoves):
            continue
        name, number = policy.name, 1
        while name in (*named, PlayedMoves.name, RandomMoves.name):
            number += 1
            name = f"{policy.name} ({number})"
        if number > 1:
            notice(f"The name {policy.name} is taken, so the later policy is called {name}.")
        games, seen = decisions.positions.trimmed().games, getattr(policy, "seen", None)
        if seen is not None and (learned := int(is_learned(games, seen).sum())):
            notice(f"{name} learned from {learned:,} of these games, which makes it more like their players.")
        named[name] = policy
    if not named:
        raise InputError("FENs have no played moves, so there is nobody to measure. Give a network as well.")
    return named


def _ask(policies: Mapping[str, Policy], decisions: Decisions, needed: np.ndarray) -> list[np.ndarray]:
    """Each policy's probabilities in the ``needed`` decisions, and NaN in the others."""
    answers = []
    for name, policy in policies.items():
        answers.append(np.full(len(decisions.moves), np.nan))
        answers[-1][needed[decisions.rows]] = ask(policy, decisions[needed])
        if missing := int((needed & ~all_answer(decisions, answers[-1:])).sum()):
            notice(f"{name} has no answer in {missing:,} positions, so they are left out for every policy.")
    if needed.any() and not all_answer(decisions, answers).any():
        raise EmptySelectionError("there is no position in which all the policies have an answer.")
    return answers


def _mine(
    decisions: Decisions, policies: Mapping[str, Policy], most: int, seed: int
) -> tuple[list[Concept], np.ndarray]:
    """The concepts, and a mask of the decisions that they were mined in."""
    used = decisions.positions.split_keys(seed) < min(MINING_SHARE, MOST_MINED_POSITIONS / len(decisions))
    if not used.any() or len(np.unique(decisions.game[~used])) < FEWEST_GAMES:
        raise EmptySelectionError(
            "there are too few games to mine concepts in some and test them in the others. "
            "Give more games, or name the concepts."
        )
    mined = decisions[used]
    answers = _ask(policies, mined, np.ones(len(mined), bool))
    if len(answers) == 1:
        answers.append(RandomMoves().probabilities(mined))
    concepts = telling_concepts(mined, answers, most, np.random.default_rng(seed))
    if not concepts:
        notice("No concept tells these policies apart. More games may show one.")
    return concepts, used


def _corrected(habits: Sequence[Habit]) -> list[Habit]:
    """With each difference's q-value, over all of them."""
    q_values = iter(false_discovery_rates([one.p for habit in habits for one in habit.differences]).tolist())
    return [
        replace(habit, differences=[replace(one, q=next(q_values)) for one in habit.differences])
        for habit in habits
    ]


def _measure(
    decisions: Decisions, policies: Mapping[str, Policy], concepts: Sequence[Concept]
) -> tuple[list[Habit], np.ndarray]:
    """The habits, and a mask of the decisions that were not left out for want of an answer."""
    needed = np.zeros(len(decisions), bool)
    if not concepts:
        return [], ~needed
    bits = move_bits(decisions, itemsets_of(concepts))
    uniform = RandomMoves().probabilities(decisions)
    for row in range(len(bits)):
        needed |= shares_of(decisions, bits[[row]], uniform)[:, 0] > 0
    answers = dict(zip(policies, _ask(policies, decisions, needed), strict=True))
    table = RateTable.count(decisions, bits, list(answers.values()))
    compared = answers if len(answers) > 1 else answers | {RandomMoves.name: uniform}
    habits, examples = [], Examples(decisions, compared)
    for number, concept in enumerate(concepts):
        rates = {name: table.rate(number, place) for place, name in enumerate(policies)}
        rates[RandomMoves.name] = at_random = table.random_rate(number)
        chances, is_known = round(at_random.chances.sum()), at_random.is_known
        differences = [
            HabitDifference((first, second), *paired_difference(rates[first], rates[second]), q=1.0)
            for first, second in (combinations(compared, 2) if is_known else ())
        ]
        means = np.array([rates[name].mean if chances else 0 for name in compared])
        bare = with_defaults(concept).bare()
        habits.append(
            Habit(
                concept=concept.name,
                id=concept.id,
                pattern=with_defaults(bare).notation(),
                words=habit_words(bare) if concept.name == bare.name else concept.name,
                chances=chances,
                rates={name: rates[name].mean if chances else None for name in policies},
                intervals={name: rates[name].estimate().interval if is_known else None for name in policies},
                random_rate=at_random.mean if chances else None,
                differences=differences,
                example=examples.of(bits[[number]], means),
            )
        )
    return _corrected(habits), ~needed | all_answer(decisions, list(answers.values()))


def measure_habits(
    games: Source | Decisions,
    policies: Policy | Iterable[Policy] = (),
    concepts: ConceptsLike | None = None,
    *,
    folder: PathLike | None = None,
    plies: Plies | None = None,
    positions: int = 50_000,
    most_concepts: int = MOST_CONCEPTS,
    seed: int = 0,
) -> HabitReport:
    """How often the people in the games, and each policy, play each concept when they have the chance.

    All are measured over the same chances. Every two are compared game by game, and one alone is compared
    with a random mover. Raises ``InputError`` for a concept that looks at the moves still to come, and
    ``EmptySelectionError`` if there is no decision, or there are too few games to mine in.

    Args:
        games: games, positions or FENs; with a ``player``, only that player's moves count.
        policies: from ``load_policy``. The people are added as ``games``, if their moves are known.
        concepts: any, with White as the side that chooses. By default, those that best tell the policies
            apart are mined in some of the games, and measured in the others.
        folder: where to write habits.html, habits.csv and habits.json, and concepts.json if they were mined.
        plies: which moves of the games to take. By default, all.
        positions: the most to use. Of more, a random sample is taken.
        most_concepts: the most to mine.
        seed: for the sample, the split of the games and the mining.

    Returns:
        The report. ``to_frame()`` gives it as a table, and ``HabitReport.read`` reads a folder back.

    Example:
        positions = tabiya.sample_games().positions(move=20)
        report = tabiya.measure_habits(positions, concepts=["[move.takes!=-]", "[move.checks=yes]"])
        print(report.to_frame())
    """
    check_integer("positions", positions, 1, MAX_POSITIONS)
    check_integer("most_concepts", most_concepts, 1, 500)
    check_integer("seed", seed, 0, MAX_SEED)
    files = (PAGE, TABLE, DATA, *([CONCEPTS] if concepts is None else []))
    if folder is not None:
        check_folder(folder, WRITER, files)
    chosen = [] if concepts is None else listed_concepts(concepts)
    if concepts is not None and not chosen:
        raise InputError("`concepts` holds none. Leave it out to have some mined.")
    for concept in chosen:
        testable_after_moves(concept)
    decisions = _decisions(games, plies, positions, seed)
    named, mined = _named(policies, decisions), np.zeros(len(decisions), bool)
    if concepts is None:
        chosen, mined = _mine(decisions, named, most_concepts, seed)
    origin: dict[str, Any] = {**decisions.positions.origin, "seed": seed}
    decisions, by_id = decisions[~mined], {concept.id: concept for concept in chosen}
    habits, counted = _measure(decisions, named, list(by_id.values()))
    description = envelope(KIND, VERSION, origin)
    report = HabitReport(
        policies=list(named),
        positions=int(counted.sum()),
        games=len(np.unique(decisions.game[counted])),
        mined_positions=int(mined.sum()),
        habits=habits,
        made=description["made"],
    )
    if concepts is None:
        report = replace(report, habits=report.strongest())
    if folder is not None:
        with together(folder, WRITER, files):
            if concepts is None and habits:
                ConceptSet([by_id[habit.id] for habit in report.habits]).save(Path(folder, CONCEPTS))
            write_json(Path(folder, DATA), description | to_plain(report))
            write_csv(Path(folder, TABLE), report.to_frame())
            write_habits_page(report, Path(folder, PAGE))
    return report
