"""Does a dense reward teach faster? Agents from one start, with equal steps, judged by real games."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tabiya import training
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.jobs import SERIAL, Runner, open_runner
from tabiya.progress import task
from tabiya.rewards.episodes import Episodes, Shaping, play_games
from tabiya.rewards.models import RewardModel, load_reward
from tabiya.rewards.players import Player, player_named, policy_player
from tabiya.stats import mean_by_game
from tabiya.stored import Journal, envelope, write_json

ARMS = {
    "sparse": "the result alone",
    "material": "the result, and a tenth for each pawn's worth won",
    "dense": "the result, and the learned reward at every move",
    "potential": "the result, and the change in the learned reward",
}
START = "start"  # as an opponent: the policy that every agent starts from
DENSE_SCALE, LEARNING_RATE = 0.2, 1e-3


@dataclass(frozen=True, kw_only=True)
class Experiment:
    steps: int = 10_240  # for each agent
    games: int = 100  # against each opponent, at the end
    checks: int = 2  # along the way, the last at the end; the earlier ones play half as many games
    opponents: tuple[str, ...] = (START, "random")  # training is against the first
    depth: int = 1  # of one that is an engine
    learning_rate: float = LEARNING_RATE


def _opponent(name: str, model: RewardModel, depth: int) -> Player:
    return policy_player(model.imitation) if name == START else player_named(name, depth)


def _agent_curve(path: str, plan: Experiment, threads: int | None, job: tuple[str, int]) -> dict[str, Any]:
    from tabiya.rewards import agents

    training.use_threads(threads)
    (arm, seed), model = job, load_reward(path)
    policy, opponents = (
        copy.deepcopy(model.imitation),
        {name: _opponent(name, model, plan.depth) for name in plan.opponents},
    )

    def scores(games: int) -> dict[str, float]:
        return {
            name: float(
                play_games(policy_player(policy), own, games, np.random.default_rng([seed, 1])).mean()
            )
            for name, own in opponents.items()
        }

    if arm == START:
        return {"arm": arm, "seed": seed, "curve": [{"steps": 0, **scores(plan.games)}]}
    shaping = Shaping(
        model if arm in ("dense", "potential") else None,
        DENSE_SCALE if arm == "dense" else 1,
        arm == "potential",
        material=arm == "material",
    )
    episodes = Episodes(agents.EPISODES, opponents[plan.opponents[0]], np.random.default_rng(seed))
    env, curve = agents.VectorEnv(episodes, shaping), []
    agent = agents.ppo_for(policy, env, entropy=0, seed=seed, rate=plan.learning_rate)
    for check in range(1, plan.checks + 1):
        agent.learn(
            max(plan.steps * check // plan.checks - agent.num_timesteps, 0), reset_num_timesteps=False
        )
        curve.append(
            {
                "steps": agent.num_timesteps,
                **scores(plan.games if check == plan.checks else -(-plan.games // 2)),
            }
        )
    return {"arm": arm, "seed": seed, "curve": curve}


def compare_rewards(
    path: PathLike,
    folder: PathLike,
    plan: Experiment | None = None,
    *,
    arms: Sequence[str] = tuple(ARMS),
    seeds: Sequence[int] = (0, 1, 2),
    scheduler: str | Runner | None = None,
) -> dict[str, Any]:
    """Write comparison.json and .png.

    Intervals are over the seeds. Agents that are finished are not run again.
    """
    from tabiya.rewards import agents  # noqa: F401  # says what to install before any time is spent

    plan, folder, model = plan or Experiment(), Path(folder), load_reward(path)
    for arm in set(arms) - set(ARMS):
        raise InputError(f"an arm must be one of {', '.join(ARMS)}, not '{clipped(arm)}'.")
    job = asdict(plan) | {"model": hashlib.sha256(Path(path).read_bytes()).hexdigest()}
    if plan.learning_rate == LEARNING_RATE:
        del job["learning_rate"]  # a journal without one means this rate
    journal = Journal(folder / "agents.jsonl", job)
    done = {(entry["arm"], entry["seed"]): entry["curve"] for entry in journal.entries()}
    left = [(arm, seed) for seed in seeds for arm in (START, *arms) if (arm, seed) not in done]
    with (
        open_runner(scheduler or SERIAL) as runner,
        task("Training agents", len(left)) as advance,
    ):
        for entry in runner.map(
            partial(_agent_curve, str(Path(path).absolute()), plan, None if runner.shares_memory else 1), left
        ):
            journal.add(entry)
            done[entry["arm"], entry["seed"]] = entry["curve"]
            advance(1)

    def over_seeds(arm: str, opponent: str, check: int = -1, less: str | None = None) -> dict[str, Any]:
        scores = [
            done[arm, seed][check][opponent] - (done[less, seed][check][opponent] if less else 0)
            for seed in seeds
        ]
        return asdict(mean_by_game(scores, seeds))

    rows = [
        {
            "arm": arm,
            "opponent": opponent,
            "score": over_seeds(arm, opponent),
            "over_sparse": over_seeds(arm, opponent, less="sparse")
            if "sparse" in arms and arm not in (START, "sparse")
            else None,
            "curve": [
                {"steps": point["steps"], **over_seeds(arm, opponent, n)}
                for n, point in enumerate(done[arm, seeds[0]])
            ],
        }
        for opponent in plan.opponents
        for arm in (START, *arms)
    ]
    figures = {
        "steps": done[arms[0], seeds[0]][-1]["steps"],
        "seeds": list(seeds),
        "games": plan.games,
        "learning_rate": plan.learning_rate,
        "results": rows,
    }
    write_json(folder / "comparison.json", envelope("reward-comparison", 1, {"model": model.name}) | figures)
    _plot(rows, plan.opponents, folder / "comparison.png")
    return figures


def _plot(rows: list[dict[str, Any]], opponents: Sequence[str], path: Path) -> None:
    from tabiya.views import plots

    with plots.figure(path, columns=len(opponents), panel=(5, 3.3)) as (panels,):
        for axes, opponent in zip(panels, opponents, strict=True):
            start, *own = (row for row in rows if row["opponent"] == opponent)
            for row in own:
                points = [
                    (p["steps"], p["mean"], *np.clip(p["interval"] or [p["mean"]] * 2, 0, 1))
                    for p in start["curve"] + row["curve"]
                ]
                plots.band(axes, *np.array(points).T, label=row["arm"])
            axes.set(
                xlabel="steps",
                ylabel=f"score against {'the starting policy' if opponent == START else Path(opponent).name}",
            )
        plots.legend(panels[0])
