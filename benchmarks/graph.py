"""The graph's *leads to* edges: whether they hold on other games, and whether shuffled games give any."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from harness import masters, run_jobs, show

import tabiya
from tabiya.concepts.events import Spells, Timetable
from tabiya.concepts.leads import LeadSearch
from tabiya.datasets.table import GameTable
from tabiya.loading.graph_sources import GraphSources
from tabiya.loading.graphs import SAMPLE, ConceptGraphs
from tabiya.stats import uniform_keys

SEED = 1
SHUFFLES = 3
KEYS = ["source", "target", "reversed"]


def halves(games: GameTable) -> tuple[GameTable, GameTable]:
    is_first = uniform_keys(games.split_hashes, SEED) < 0.5
    return games.take(np.flatnonzero(is_first)), games.take(np.flatnonzero(~is_first))


@cache
def timetables(data: Path, name: str) -> tuple[Timetable, Timetable]:
    """On the half of the games that the concepts were found in, and on the other half."""
    if name == "benoni":
        first, second = halves(tabiya.read_games(data / "games/benoni.pgn.zst").whole_games())
        source = tabiya.mine(first, tabiya.read_lists("strategy"), move=21)
    else:
        first, second = map(tabiya.read_games, masters(data)[:2])  # each file is a random sample
        source = tabiya.atlas(first)
    sources, start = GraphSources.read([source], names=False), time.process_time()
    found, held_out = (ConceptGraphs.of(sources, half, sample=SAMPLE).timetable for half in (first, second))
    assert found and held_out
    print(f"  {name}: {len(found.events):,} concepts, {len(found.games):,} and {len(held_out.games):,} games")
    show("seconds to follow them through one half", (time.process_time() - start) / 2)
    return found, held_out


def shuffled(timetable: Timetable, rng: np.random.Generator) -> Timetable:
    """Each concept's history dealt to another game of the same length, so only its stage is left."""
    lengths, spells = timetable.games.lengths, {}
    for key, own in timetable.spells.items():
        new_rows = np.empty(len(lengths), int)
        new_rows[np.argsort(lengths)] = np.lexsort((rng.random(len(lengths)), lengths))
        spells[key] = Spells.joined([replace(own, row=new_rows[own.row])])
    return replace(timetable, spells=spells)


def each_collection(data: Path) -> Iterator[tuple[str, Timetable, Timetable]]:
    return ((name, *timetables(data, name)) for name in ("benoni", "masters"))


def shuffles(data: Path) -> None:
    for name, found, _ in each_collection(data):
        search, rng = LeadSearch(found), np.random.default_rng(SEED)
        show(f"{name}: pairs tested", len(search.pairs))
        show(f"{name}: pairs that pass", len(search.clear_pairs()))
        false = [len(LeadSearch(shuffled(found, rng)).clear_pairs()) for _ in range(SHUFFLES)]
        show(f"{name}: pairs that pass when shuffled, the most of {SHUFFLES}", max(false), most=2)


def held_out(data: Path) -> None:
    for name, found, other in each_collection(data):
        search, again = LeadSearch(found), LeadSearch(other).pairs.set_index(KEYS)
        edges = [(lead.source, lead.target, lead.reversed) for lead in search.leads()]
        # The dull choice: as many pairs, by how many games they follow in, whatever is usual.
        commonest = search.pairs.nlargest(len(edges), "followed").set_index(KEYS).index
        show(f"{name}: edges", len(edges))
        for what, chosen in (("edges", edges), ("commonest successions", commonest)):
            tested = again.reindex(chosen)  # a pair that too few games can test counts as failing
            above, clear = tested["followed"] > tested["expected"], tested["p_value"] < 0.05
            show(f"{name}: {what} that are above the usual in the other half", above.mean())
            show(
                f"{name}: {what} that are so with p < 0.05",
                clear.mean(),
                least=0.9 if what == "edges" else None,
            )


if __name__ == "__main__":
    run_jobs(__doc__, {"shuffles": shuffles, "held-out": held_out})
