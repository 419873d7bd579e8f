"""Habits: the speed of the command, its false alarms, and what parts Maia 1100 from Maia 1900.

The concepts are the selectors that habits are mined from, less those that name squares.
"""

import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import TABIYA, masters, run_jobs, show

import tabiya
from tabiya.ccas.moves.bits import itemsets_of, move_bits
from tabiya.ccas.moves.rates import RateTable, difference, paired_difference
from tabiya.ccas.moves.vocabulary import SQUARE, move_vocabulary
from tabiya.stats import Z95, false_discovery_rates

MAIAS = ("maia-1100", "maia-1500", "maia-1900")
LOOSE, ROUNDS = "[move.leaves_loose!=-]", 100


def concepts(count: int) -> list[tabiya.Concept]:
    """So many, drawn with a fixed seed. "Leaves something loose" is the first."""
    vocabulary = move_vocabulary()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~vocabulary.has_role(SQUARE)))
    return list(dict.fromkeys([tabiya.Pattern(LOOSE), *vocabulary.take(rows).concepts()]))[:count]


def network(data: Path, name: str) -> Path:
    return data / "nets" / f"{name}.pb.gz"


def speed(data: Path) -> None:
    """The whole command, from reading 25,000 games to writing the page."""
    with tempfile.TemporaryDirectory() as folder:
        tabiya.ConceptSet(concepts(100)).save(file := Path(folder, "concepts.json"))
        nets = [word for name in MAIAS for word in ("--net", network(data, name))]
        line = ["habits", masters(data)[0], *nets, "--concepts", file, "--positions", 10_200, "-o", folder]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*TABIYA, *map(str, line), "--device", "cpu"], check=True, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        report = tabiya.HabitReport.read(folder)
    show(f"CPU seconds: {len(report.habits)} concepts, {report.positions:,} positions", seconds, most=60)


def maias(data: Path) -> None:
    policies = [tabiya.load_policy(network(data, name)) for name in MAIAS]
    games = tabiya.read_games(masters(data)[1])
    report = tabiya.measure_habits(games, policies, concepts(129), positions=3_050)
    parted = []
    for habit in report.habits:
        for one in habit.differences:
            if one.policies == MAIAS[::2] and one.difference.interval:
                error = (one.difference.interval[1] - one.difference.mean) / Z95
                parted += [np.array(list(habit.rates.values()))] * (abs(one.difference.mean) > 4 * error)
    people, low, middle, high = np.array(parted).T
    print(f"  {len(report.habits)} concepts, {report.positions:,} positions")
    show("part 1100 from 1900 by over four standard errors", len(parted))
    show("of those, 1500 lies between them", ((middle - low) * (high - middle) > 0).sum())
    show("of those, 1900 is on the masters' side of 1100", ((high - low) * (people - low) > 0).sum())
    for name, rate in report.habits[0].rates.items():
        show(f"leaves something loose, %: {name}", 100 * (rate or 0))


def false_alarms(data: Path) -> None:
    """Maia 1500 is split in two in three ways. Each game gives many positions, which are not independent."""
    decisions = tabiya.Decisions.of(tabiya.read_games(masters(data)[2], limit=200).positions(ply="20-44"))
    decisions, rng = decisions[decisions.counts > 1], np.random.default_rng(0)
    bits = move_bits(decisions, itemsets_of(concepts(100)))
    exact = tabiya.load_policy(network(data, MAIAS[1])).probabilities(decisions)
    p_values: dict[str, list[list[float]]] = {}
    for _ in range(ROUNDS):
        drawn = [np.bincount(decisions.sample(exact, rng), minlength=len(exact)) * 1.0 for _ in range(2)]
        table = RateTable.count(decisions, bits, [exact, *drawn])
        rates = [[table.rate(concept, policy) for policy in range(3)] for concept in range(len(bits))]
        rates = [row for row in rates if row[0].is_known]
        half = rng.random(table.chances.shape[1]) < 0.5
        halves = [
            [
                row[1]._replace(chances=row[1].chances * part, taken=row[1].taken * part)
                for part in (half, ~half)
            ]
            for row in rates
        ]
        tests = {
            "two players drawn from it": [paired_difference(row[1], row[2]) for row in rates],
            "one player and the network": [paired_difference(row[1], row[0]) for row in rates],
            "halves of a player's games": [
                difference(*two) for two in halves if all(r.is_known for r in two)
            ],
        }
        for name, results in tests.items():
            p_values.setdefault(name, []).append([p for _, p in results])
    print(f"  {len(decisions):,} positions, {ROUNDS} rounds")
    for name, rounds in p_values.items():
        show(f"{name}: share of p below 0.05", (np.concatenate(rounds) < 0.05).mean())
        any_found = np.mean([false_discovery_rates(p).min() < 0.05 for p in rounds])
        show(f"{name}: rounds with a q below 0.05", any_found, most=0.05)


if __name__ == "__main__":
    run_jobs(__doc__, {"speed": speed, "maias": maias, "false-alarms": false_alarms})
