"""Policy iteration for the manager: play with it, value both moves at its decisions, and fit the next one."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tabiya import training
from tabiya.centaur.arena import Setup
from tabiya.centaur.decisions import WHOLE, Judge, gather_decisions
from tabiya.centaur.fitting import fit_manager
from tabiya.centaur.managers import Learned, Manager
from tabiya.centaur.models import ManagerModel
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import SERIAL, Runner, open_runner
from tabiya.progress import task

FITTING_SHARE = 0.3  # of an iteration's time


@dataclass(frozen=True, kw_only=True)
class Plan:
    minutes: float = 3
    warm_start: float = 0.7  # the share of the time, at first, in which an engine scores the moves
    iterations: int = 1  # of rollouts, after that
    horizon: int = 1  # team moves before a rollout is cut short and the engine scores it; 0 plays it out
    depth: int = 1  # of that engine

    def __post_init__(self) -> None:
        if not (
            self.minutes > 0 and 0 <= self.warm_start <= 1 and self.iterations >= 1 and self.horizon >= 0
        ):
            raise InputError("training needs some minutes, an iteration, and a warm start from 0 to 1.")

    @property
    def stages(self) -> list[tuple[Judge, float]]:
        """Each iteration's judge, and its seconds."""
        rollouts = Judge(self.horizon or WHOLE, self.depth), (1 - self.warm_start) / self.iterations
        shares = [(Judge(0, self.depth), self.warm_start), *[rollouts] * self.iterations]
        return [(judge, 60 * self.minutes * share) for judge, share in shares if share]

    @property
    def variant(self) -> str:
        return ", then ".join(dict.fromkeys(str(judge) for judge, _ in self.stages))


def _labels(
    setup: Setup,
    manager: Manager,
    judge: Judge,
    openings: Sequence[str],
    games: int,
    threads: int | None,
    number: int,
) -> dict[str, np.ndarray]:
    from tabiya.centaur.network import tokens_of

    training.use_threads(threads)
    rng, most = np.random.default_rng([setup.seed, number]), games * (4 if judge.horizon == WHOLE else 30)
    with setup.opened() as arena:
        found = gather_decisions(
            arena, manager, judge, openings, 1_000 * (number + 1) + np.arange(games), most, rng
        )
    return {
        "tokens": tokens_of(found.games.lines.boards),
        "outlooks": found.outlooks,
        "chosen": found.chosen.astype(np.uint8),
        "results": found.results.astype(np.float32),
        "games": found.games.ids,
    }


def train_manager(
    setup: Setup,
    path: PathLike,
    plan: Plan | None = None,
    *,
    openings: Sequence[str] = (),
    scheduler: str | Runner | None = None,
) -> ManagerModel:
    """Train within the plan's minutes and write ``path``. A broken run goes on from its last games."""
    plan = plan or Plan()
    training.import_torch("Training")
    from tabiya.centaur.network import ManagerNetwork

    with setup.opened() as arena:
        made = {
            "team": setup.team_json(),
            "opponent": arena.describe(),
            "plan": asdict(plan),
            "seed": setup.seed,
        }
    made |= {"variant": plan.variant, "openings": sorted({fen.split()[0] for fen in openings})}
    with training.seeded(setup.seed):
        model = ManagerModel(ManagerNetwork().eval(), made, Path(path).stem)
    checkpoint = training.Checkpoint(Path(f"{path}.checkpoint"), made)
    state, arrays = checkpoint.load() or (
        {"spent": 0.0, "batches": 0, "iterations": []},
        training.weights_of(model.network, "net/"),
    )
    training.load_weights(model.network, arrays, "net/")
    data = {name: x for name, x in arrays.items() if "/" not in name}
    start = time.monotonic() - state["spent"]

    def save() -> None:
        state["spent"] = time.monotonic() - start
        checkpoint.save(state, data | training.weights_of(model.network, "net/"))

    ends = np.cumsum([seconds for _, seconds in plan.stages]).tolist()
    with (
        open_runner(scheduler or SERIAL) as runner,
        task("Training the manager", ends[-1]) as advance,
    ):
        for number, (judge, seconds) in list(enumerate(plan.stages))[len(state["iterations"]) :]:
            manager, last = Learned(model) if number else Manager(), 0.0
            games = int(np.clip(seconds / (1 if judge.horizon == 0 else 3), 8, 384))
            job = partial(
                _labels, setup, manager, judge, openings, games, None if runner.shares_memory else 1
            )
            while not last or time.monotonic() - start + last < ends[number] - FITTING_SHARE * seconds:
                began = time.monotonic()
                for new in runner.map(job, range(state["batches"], state["batches"] + runner.workers)):
                    data |= {
                        name: np.concatenate([data[name], x]) if name in data else x
                        for name, x in new.items()
                    }
                state["batches"] += runner.workers
                save()
                advance(last := time.monotonic() - began)
            left = max(ends[number] - (time.monotonic() - start), 1)
            state["iterations"].append(
                {"labels": str(judge)} | fit_manager(model, data, left, setup.seed + number)
            )
            save()
            advance(left)
    model = ManagerModel(
        model.network,
        made | {"iterations": state["iterations"], "seconds": round(state["spent"])},
        model.name,
    )
    model.save(path)
    checkpoint.path.unlink(missing_ok=True)
    return model
