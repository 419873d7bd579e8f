"""The judged disputes that rules are induced from, and the file that keeps them."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.centaur.arena import Setup
from tabiya.centaur.decisions import Judge, gather_decisions
from tabiya.centaur.managers import Manager
from tabiya.centaur.rules.disputes import Disputes
from tabiya.centaur.values import WIDTH, values_of
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike, updating
from tabiya.jobs import Runner
from tabiya.progress import task
from tabiya.stored import envelope, read_stored, reading, write_weights
from tabiya.training import same_job, use_threads

KIND, VERSION = "disputes", 1
BATCH = 250  # games that are played at once
IDS_PER_BATCH = 1_000


@dataclass(frozen=True, eq=False)
class JudgedDisputes:
    """Disputes from games of the random manager, with the columns of ``Decisions`` that value them."""

    disputes: Disputes
    leaves: np.ndarray
    chosen: np.ndarray
    results: np.ndarray

    @classmethod
    def concat(cls, parts: Sequence["JudgedDisputes"]) -> "JudgedDisputes":
        return cls(
            disputes=Disputes.concat([part.disputes for part in parts]),
            leaves=np.concatenate([part.leaves for part in parts]),
            chosen=np.concatenate([part.chosen for part in parts]),
            results=np.concatenate([part.results for part in parts]),
        )

    def __getitem__(self, rows: np.ndarray) -> "JudgedDisputes":
        return JudgedDisputes(self.disputes[rows], self.leaves[rows], self.chosen[rows], self.results[rows])

    def advantages(self, calibrating: np.ndarray) -> np.ndarray:
        """Of the second move over the first, in expected points. Only a mask's results set the scale."""
        return np.diff(values_of(self.leaves, self.chosen, self.results, calibrating))[:, 0]


# Batches are known by their number and their count of games.
Batches = dict[tuple[int, int], JudgedDisputes]


def _judged_batch(
    setup: Setup, judge: Judge, openings: Sequence[str], threads: int | None, batch: tuple[int, int]
) -> tuple[tuple[int, int], JudgedDisputes]:
    use_threads(threads)
    number, games = batch
    ids, rng = IDS_PER_BATCH * number + np.arange(games), np.random.default_rng([number, setup.seed])
    with setup.opened() as arena:
        found = gather_decisions(arena, Manager(), judge, openings, ids, None, rng)
    disputes = Disputes.of(found.games, found.proposals)
    return batch, JudgedDisputes(disputes, found.leaves, found.chosen, found.results)


def _job(setup: Setup, judge: Judge, openings: Sequence[str]) -> dict[str, Any]:
    with setup.opened() as arena:
        return {
            "team": setup.team_json(),
            "opponent": arena.describe(),
            "expert": [arena.expert(judge.depth).name, dict(setup.expert.options)],
            "judge": asdict(judge),
            "seed": setup.seed,
            "openings": hashlib.sha256("\n".join(openings).encode()).hexdigest(),
        }


def _save(path: PathLike, job: dict[str, Any], batches: Batches) -> None:
    """A game's moves are stored once, as far as its last dispute."""
    judged = JudgedDisputes.concat(list(batches.values()))
    disputes, sizes = judged.disputes, [len(batch.disputes) for batch in batches.values()]
    steps = np.array([len(moves) for moves in disputes.moves], np.int32)
    owners = np.column_stack([np.repeat(np.arange(len(sizes)), sizes), disputes.ids])
    games: np.ndarray = np.unique(owners, axis=0, return_inverse=True)[1].ravel()
    last = list({games[row]: row for row in np.lexsort([steps, games]).tolist()}.values())
    arrays: dict[str, np.ndarray] = {
        "moves": np.fromiter(chain.from_iterable(disputes.moves[last]), np.uint16),
        "lengths": steps[last],
        "games": games,
        "steps": steps,
        "ids": disputes.ids,
        "proposals": disputes.proposals,
        "leaves": judged.leaves,
        "chosen": judged.chosen,
        "results": judged.results,
    }
    contents = {
        "batches": [[*batch, size] for batch, size in zip(batches, sizes, strict=True)],
        "starts": disputes.starts[last].tolist(),
    }
    write_weights(path, envelope(KIND, VERSION, {"job": job}) | contents, arrays)


def _load(path: PathLike, job: dict[str, Any]) -> Batches:
    data, arrays = read_stored(path, what="a file of judged disputes", versions={KIND: VERSION})
    with reading(path):
        if not same_job(data["made"]["job"], job):
            changed = [
                name for name in job if not same_job({name: data["made"]["job"][name]}, {name: job[name]})
            ]
            raise InputError(f"was gathered with another {' and '.join(changed)}. Give another file's name.")
        if data["starts"]:
            Positions.from_fens(data["starts"])  # raises for one that is damaged
        lines = [tuple(line.tolist()) for line in np.split(arrays["moves"], arrays["lengths"].cumsum())]
        places = zip(arrays["games"].tolist(), arrays["steps"].tolist(), strict=True)
        disputes = Disputes(
            ids=arrays["ids"],
            starts=np.array(data["starts"], object)[arrays["games"]],
            moves=np.fromiter((lines[game][:step] for game, step in places), object),
            proposals=arrays["proposals"].astype(np.uint16).astype(np.int64).reshape(len(arrays["games"]), 2),
        )
        leaves = arrays["leaves"].reshape(len(disputes), 2, WIDTH)
        judged = JudgedDisputes(disputes, leaves, arrays["chosen"], arrays["results"])
        if not (
            np.isin(judged.chosen, (0, 1)).all()
            and np.isin(judged.results, (0, 0.5, 1)).all()
            and not np.isinf(leaves).any()
            and sum(size for *_, size in data["batches"]) == len(disputes)
        ):
            raise ValueError("a choice, a result or a count is impossible")
        batches, start = {}, 0
        for number, games, size in data["batches"]:
            batches[number, games] = judged[np.arange(start, start := start + size)]
    return batches


def gather_disputes(
    setup: Setup, judge: Judge, openings: Sequence[str], games: int, path: PathLike | None, runner: Runner
) -> JudgedDisputes:
    """Every dispute of so many games. Batches that the file at ``path`` has are not played again.

    New ones are added to it as they finish. Raises ``InputError`` if it belongs to another job.
    """
    wanted = [(number + 1, min(BATCH, games - number * BATCH)) for number in range(math.ceil(games / BATCH))]
    job = _job(setup, judge, openings)
    play = partial(_judged_batch, setup, judge, openings, None if runner.shares_memory else 1)
    with updating(path) if path else nullcontext():
        batches = _load(path, job) if path and Path(path).exists() else {}
        left = [batch for batch in wanted if batch not in batches]
        with task("Judging disputes", sum(count for _, count in left), "games") as advance:
            for batch, judged in runner.map(play, left):
                batches[batch] = judged
                if path:
                    _save(path, job, batches)
                advance(batch[1])
    return JudgedDisputes.concat([batches[batch] for batch in wanted])
