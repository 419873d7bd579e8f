"""Maximum-likelihood IRL: imitate, then alternate between policy and reward, against past selves.

The agent's episodes are short, and start from the expert's own positions. From the opening, its games would
soon look so unlike the expert's that the reward could tell them apart without learning any chess.
"""

import copy
import time
from collections import deque
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabiya import training
from tabiya.datasets.boards import Boards
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.progress import notice, task
from tabiya.rewards.encoding import actions_of, observations
from tabiya.rewards.episodes import Episodes, Shaping, play_games
from tabiya.rewards.models import RewardModel
from tabiya.rewards.players import policy_player, random_player
from tabiya.rewards.scoring import MOST_SATURATED, SATURATED, Trial
from tabiya.rewards.teachers import Teacher, after

POOL, GATE, GATE_EVERY, GATE_GAMES = 5, 0.55, 3, 30
EPISODE_MOVES, REMEMBERED_ROLLOUTS = 2, 6
BATCH, CHECKED, IMITATION_EPOCHS = 64, 2_400, 10
LARGEST_GAP = 0.1


@dataclass(frozen=True, kw_only=True)
class Settings:
    minutes: float = 3
    imitation: float = 0.15  # its share of the time
    blocks: int = 2
    filters: int = 32
    weight_decay: float = 0.05
    entropy: float = 0.02
    # A penalty on the squared reward. It keeps the best reward within ±1/restraint.
    restraint: float = 1.5
    # The weight of a supervised loss, the expert's move above a random one. 0 is IRL alone.
    ranking: float = 1
    reward_steps: int = 80  # in each iteration
    # Training stops after so many iterations without a better held-out score, or as many as the best one
    # took, if that is more. None keeps the last iteration, not the best.
    patience: int | None = 25
    holdout: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if not (
            self.minutes > 0
            and 0 < self.imitation < 1
            and min(self.restraint, self.ranking, self.weight_decay) >= 0
        ):
            raise InputError(
                "training needs some minutes, a share for imitation below 1, and no negative weight."
            )


RewardSettings = Settings  # its name in ``tabiya``

# The paper's first model, without any of the guards.
LARGE: dict[str, Any] = {
    "blocks": 4,
    "filters": 48,
    "weight_decay": 0,
    "entropy": 0,
    "restraint": 0,
    "ranking": 0,
    "patience": None,
}


def _imitate(policy: Any, learned: Teacher, checked: Teacher, settings: Settings) -> float:
    from tabiya.rewards.networks import optimisers_for

    torch, rng = training.import_torch("Training"), np.random.default_rng(settings.seed)

    def loss(boards: Boards, moves: np.ndarray) -> Any:
        legal = boards.legal_moves().moves
        logits = policy(torch.from_numpy(observations(boards, boards.white_to_move))).gather(
            1, torch.from_numpy(actions_of(boards, legal))
        )
        played = torch.from_numpy((legal == moves[:, None]).argmax(1))
        return torch.nn.functional.cross_entropy(
            logits.masked_fill(torch.from_numpy(legal == 0), -1e9), played
        )

    fixed = checked.some(CHECKED, rng).decisions()
    budget = training.Budget(
        steps=max(IMITATION_EPOCHS * len(learned) // (2 * BATCH), 10),
        minutes=settings.minutes * settings.imitation,
        checks=6,
    )
    return training.train(
        policy,
        optimisers_for(policy, 0.01),
        lambda: loss(*learned.draw(2 * BATCH, rng)),
        lambda: float(loss(*fixed)),
        budget,
    ).best


class _Loop:
    def __init__(
        self, model: RewardModel, learned: Teacher, settings: Settings, pool: list[Any], number: int
    ) -> None:
        from tabiya.rewards import agents, networks

        self.model, self.learned, self.settings, self.pool = model, learned, settings, pool
        self.torch, self.rng = (
            training.import_torch("Training"),
            np.random.default_rng([settings.seed, number]),
        )
        episodes = Episodes(
            agents.EPISODES, random_player, self.rng, starts=self._starts, most_moves=EPISODE_MOVES
        )
        self.env = agents.VectorEnv(episodes, Shaping(model, keep_result=False))
        self.visited: deque[Boards] = deque(maxlen=REMEMBERED_ROLLOUTS * agents.STEPS)
        self.env.on_step = lambda step: self.visited.append(step.moved)  # type: ignore[method-assign]
        self.agent = agents.ppo_for(
            model.policy, self.env, entropy=settings.entropy, seed=settings.seed + number
        )
        self.rollout = agents.ROLLOUT
        self.optimisers = networks.optimisers_for(model.reward, settings.weight_decay)
        self._rates = [optimiser.defaults["lr"] for optimiser in self.optimisers]

    def _starts(self, count: int, rng: np.random.Generator) -> Boards:
        return self.learned.draw(count, rng)[0]

    def improve_policy(self) -> None:
        self.env.episodes.opponent = policy_player(self.pool[self.rng.integers(len(self.pool))])
        self.agent.learn(self.rollout, reset_num_timesteps=False)

    def improve_reward(self, pace: float) -> float:
        """Steps up the likelihood's gradient: the expert's mean reward, less the agent's.

        Returns that difference.
        """
        torch, settings, visited, margins = self.torch, self.settings, Boards.concat(self.visited), []
        for optimiser, rate in zip(self.optimisers, self._rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * pace
        self.model.reward.train()
        for _ in range(settings.reward_steps):
            boards, moves = self.learned.draw(BATCH, self.rng)
            parts = [after(boards, moves), visited[self.rng.integers(len(visited), size=BATCH)]]
            parts += [after(boards, random_player(boards, self.rng))] if settings.ranking else []
            shown = Boards.concat(parts)
            raw = self.model.reward.unbounded(
                torch.from_numpy(observations(shown, ~shown.white_to_move))
            ).view(-1, BATCH)
            rewards = raw.tanh()
            margin = rewards[0].mean() - rewards[1].mean()
            loss = settings.restraint * rewards.square().mean() - margin
            if settings.ranking:
                loss += settings.ranking * torch.nn.functional.softplus(4 * (raw[2] - raw[0])).mean()
            self.model.reward.zero_grad()
            loss.backward()
            for optimiser in self.optimisers:
                optimiser.step()
            margins.append(margin.item())
        return float(np.mean(margins))

    def try_the_gate(self) -> float:
        """A policy that beats the pool joins it, in place of its oldest member if it is full."""
        rivals = list(map(policy_player, self.pool))

        def pool(boards: Boards, rng: np.random.Generator) -> np.ndarray:
            return rivals[rng.integers(len(rivals))](boards, rng)

        score = float(play_games(policy_player(self.model.policy), pool, GATE_GAMES, self.rng).mean())
        if score > GATE:
            self.pool[:] = [*self.pool, copy.deepcopy(self.model.policy)][-POOL:]
        return score


def warnings_about(row: dict[str, Any]) -> list[str]:
    """The two signs of the paper's trap."""
    gaps = row["train_preferred"] - row["preferred"], row["train_expert_reward"] - row["expert_reward"]
    causes = []
    if (saturated := row["saturated"]) > MOST_SATURATED:
        causes.append(f"{saturated:.0%} of its held-out rewards lie beyond ±{SATURATED}. Raise --restraint.")
    if max(gaps) > LARGEST_GAP:
        causes.append(
            f"it has learned its games by heart. It prefers {row['train_preferred']:.0%} of their moves and "
            f"{row['preferred']:.0%} of held-out ones, with mean rewards of {row['train_expert_reward']:.2f} "
            f"and {row['expert_reward']:.2f}. Give more games, or raise --weight-decay."
        )
    return [f"Warning: the reward is of little use, since {cause}" for cause in causes]


def train_reward(teacher: Teacher, path: PathLike, settings: Settings | None = None) -> RewardModel:
    """Train within the minutes and write ``path``. A broken run goes on from its last iteration."""
    settings = settings or Settings()
    from tabiya.rewards import agents  # noqa: F401  # says what to install before any time is spent

    learned, checked = teacher.split(settings.holdout, settings.seed)
    seen, made = (
        np.unique(teacher.fingerprints),
        {**teacher.origin, "decisions": len(teacher), "settings": asdict(settings)},
    )
    model = replace(
        RewardModel.fresh(settings.blocks, settings.filters, settings.seed), seen=seen, name=Path(path).stem
    )
    checkpoint, start = training.Checkpoint(Path(f"{path}.checkpoint"), made), time.monotonic()
    if saved := checkpoint.load():
        state, arrays = saved
        model.load(arrays)
    else:
        state = {
            "spent": 0.0,
            "pool": 1,
            "curve": [],
            "best": 0,
            "imitation_loss": _imitate(model.policy, learned, checked, settings),
        }
        model.imitation.load_state_dict(model.policy.state_dict())
        arrays = training.weights_of(model.policy, "pool0/")
    pool = [copy.deepcopy(model.policy) for _ in range(state["pool"])]
    for number, rival in enumerate(pool):
        training.load_weights(rival, arrays, f"pool{number}/")
    curve, best = state["curve"], {name: x for name, x in arrays.items() if name.startswith("best/")}
    loop, start, budget = (
        _Loop(model, learned, settings, pool, len(curve)),
        start - state["spent"],
        60 * settings.minutes,
    )
    optimisers = [*loop.optimisers, loop.agent.policy.optimizer]
    training.load_optimiser_state(optimisers, arrays)
    trials = Trial(checked, CHECKED, settings.seed), Trial(learned, CHECKED // 3, settings.seed)
    with task("Learning the reward", budget) as advance:
        while not curve or (
            state["spent"] * (1 + 1 / len(curve)) < budget
            and len(curve) - 1 - state["best"] < max(settings.patience or 1e9, state["best"])
        ):
            loop.improve_policy()
            margin = loop.improve_reward(max(1 - state["spent"] / budget, 0.02))
            (preferred, saturated, mean), (train_preferred, _, train_mean) = (
                trial.run(model) for trial in trials
            )
            row = {
                "margin": margin,
                "preferred": preferred.mean,
                "saturated": saturated,
                "expert_reward": mean,
            }
            row |= {"train_preferred": train_preferred.mean, "train_expert_reward": train_mean}
            curve.append(
                row
                | {
                    "gate": loop.try_the_gate() if (len(curve) + 1) % GATE_EVERY == 0 else None,
                    "pool": len(pool),
                }
            )
            if len(curve) == 1 or not settings.patience or _merit(row) > _merit(curve[state["best"]]):
                state["best"], best = len(curve) - 1, training.weights_of(model.reward, "best/")
            advance(time.monotonic() - start - state["spent"])
            state |= {"spent": time.monotonic() - start, "pool": len(pool)}
            rivals = {
                name: x
                for n, rival in enumerate(pool)
                for name, x in training.weights_of(rival, f"pool{n}/").items()
            }
            checkpoint.save(state, model.arrays() | best | rivals | training.optimiser_state(optimisers))
    training.load_weights(model.reward, best, "best/")
    for warning in warnings_about(curve[state["best"]]):
        notice(warning)
    figures = {name: state[name] for name in ("curve", "best", "imitation_loss")} | {
        "seconds": round(state["spent"])
    }
    model = replace(model, made=made | figures)
    model.save(path)
    checkpoint.path.unlink(missing_ok=True)
    return model


def _merit(row: dict[str, Any]) -> tuple[bool, float]:
    return not warnings_about(row), row["preferred"]


def plot_learning(model: RewardModel, path: PathLike) -> None:
    from tabiya.views import plots

    curve = model.made["curve"]
    titles = {
        "preferred": "the expert's move is preferred",
        "expert_reward": "the expert's mean reward",
        "saturated": "saturated",
        "gate": "score against the pool",
    }
    with plots.figure(path, rows=2, columns=2, sharex=True) as panels:
        for axes, (name, title) in zip(panels.flat, titles.items(), strict=True):
            for key, label in ((name, "held-out games"), (f"train_{name}", "its own games")):
                points = [
                    (number, row[key]) for number, row in enumerate(curve, 1) if row.get(key) is not None
                ]
                axes.plot(*np.reshape(points, (-1, 2)).T, ".-", label=label)
            axes.axvline(model.made["best"] + 1, **plots.BASELINE, label="kept")
            axes.set_title(title, fontsize=10)
        panels[1, 1].axhline(GATE, color="#bbbbbb")
        panels[1, 0].set(xlabel="iteration", ylim=(-0.02, 1.02))
        panels[1, 1].set(xlabel="iteration")
        plots.legend(panels[0, 0])
