"""The one training loop: a budget of steps and time, a falling rate, and the best weights on held-out data.

Torch is imported only when a function is called.
"""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tabiya.errors import InputError, TabiyaError, require
from tabiya.progress import notice, task
from tabiya.stored import envelope, read_stored, write_weights

WARM_UP = 0.02  # of the run
# A run that is this far behind the clock starts to follow it. Until then it is exactly repeatable.
CLOCK_SLACK = 0.1


def import_torch(purpose: str) -> Any:
    return require("torch", extra="neural", purpose=purpose)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    torch = import_torch("Training")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


@dataclass(frozen=True, kw_only=True)
class Budget:
    steps: int | None = None  # with none, the run follows the clock from the start
    minutes: float  # the schedule is squeezed to end within this time
    checks: int = 20  # on held-out data, evenly through the run
    patience: int = 5  # checks without a new best before the run stops

    def __post_init__(self) -> None:
        if not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes must be above 0, not {self.minutes}.")

    def share_used(self, steps: int, seconds: float) -> float:
        clock = seconds / (60 * self.minutes)
        return min(
            max(steps / self.steps, (clock - CLOCK_SLACK) / (1 - CLOCK_SLACK)) if self.steps else clock, 1
        )


@dataclass
class History:
    """The held-out loss at each check; the first is from before any step."""

    steps: list[int] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    seconds: float = 0
    stopped_early: bool = False

    @property
    def best(self) -> float:
        return min(self.losses)


def muon(parameters: Iterable[Any], *, lr: float, weight_decay: float = 0) -> Any:
    """Jordan's Muon for matrices and kernels. Torch's own works in bfloat16, which most CPUs only emulate."""
    torch = import_torch("Training")

    class Muon(torch.optim.Optimizer):  # type: ignore[name-defined]
        @torch.no_grad()
        def step(self) -> None:
            for group in self.param_groups:
                for weight in group["params"]:
                    momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                    momentum.lerp_(weight.grad, 0.05)
                    update = _orthogonalised(weight.grad.lerp(momentum, 0.95).flatten(1))
                    weight.mul_(1 - group["lr"] * weight_decay)
                    scale = group["lr"] * max(1, update.shape[0] / update.shape[1]) ** 0.5
                    weight.sub_(update.reshape(weight.shape), alpha=scale)

    return Muon(list(parameters), {"lr": lr})


def _orthogonalised(matrix: Any) -> Any:
    """Five Newton-Schulz steps, with the published coefficients, bring all singular values near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.T if tall else x


def use_threads(count: int | None) -> None:
    """For a worker process that shares the machine with others; None changes nothing."""
    if count:
        import_torch("A network").set_num_threads(count)


def device() -> str:
    """A GPU if there is one."""
    torch = import_torch("Training")
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def weights_of(module: Any, prefix: str = "") -> dict[str, Any]:
    """A module's state as NumPy arrays of their own."""
    return {prefix + name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: Any, arrays: Mapping[str, Any], prefix: str = "") -> None:
    """Raises ``ValueError`` if the arrays with this prefix do not fit the module."""
    torch = import_torch("A network")
    own = {
        name.removeprefix(prefix): torch.tensor(x) for name, x in arrays.items() if name.startswith(prefix)
    }
    try:
        module.load_state_dict(own)
    except RuntimeError as error:
        raise ValueError("its weights do not fit its description") from error


def optimiser_state(optimisers: Sequence[Any]) -> dict[str, Any]:
    return {
        f"optimiser/{number}/{index}/{name}": value.cpu().numpy().reshape(value.shape or 1)
        for number, optimiser in enumerate(optimisers)
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }


def load_optimiser_state(optimisers: Sequence[Any], arrays: Mapping[str, Any]) -> None:
    torch = import_torch("Training")
    for number, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Any]] = {}
        for key in (key for key in arrays if key.startswith(f"optimiser/{number}/")):
            _, _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = torch.tensor(
                arrays[key][0] if name == "step" else arrays[key]
            )
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@dataclass(frozen=True)
class Checkpoint:
    """A file from which broken work goes on. It counts only for the same ``job``, which must be JSON."""

    path: Path
    job: Mapping[str, Any]

    def save(self, state: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        write_weights(self.path, {**envelope("checkpoint", 1, {}), "job": self.job, "state": state}, arrays)

    def load(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        if not self.path.exists():
            return None
        data, arrays = read_stored(self.path, what="a checkpoint", versions={"checkpoint": 1})
        if data.get("job") != json.loads(json.dumps(self.job)):
            notice(f"{self.path} is from a run with other settings, so this one starts afresh.")
            return None
        notice(f"Resuming from {self.path}.")
        return data["state"], arrays


def train(
    module: Any,
    optimisers: Sequence[Any],
    batch_loss: Callable[[], Any],
    held_out_loss: Callable[[], float],
    budget: Budget,
    checkpoint: Checkpoint | None = None,
) -> History:
    """Train ``module`` in place, and leave it in evaluation mode with its best weights.

    A checkpoint is written at each check. Remove it once the result is safe.
    """
    torch = import_torch("Training")
    history, best, done = History(), dict[str, Any](), 0.0
    rates = [group["lr"] for optimiser in optimisers for group in optimiser.param_groups]
    if saved := checkpoint and checkpoint.load():
        state, arrays = saved
        history, done = History(**state["history"]), state["done"]
        load_weights(module, arrays, "now/")
        load_optimiser_state(optimisers, arrays)
        best = {name: x for name, x in arrays.items() if name.startswith("best/")} or weights_of(
            module, "best/"
        )
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    start, step = time.monotonic() - history.seconds, history.steps[-1] if history.steps else 0

    def check() -> None:
        module.eval()
        with torch.no_grad():
            loss = held_out_loss()
        if not math.isfinite(loss):
            raise TabiyaError("training diverged. Try another --seed.")
        if improved := not history.losses or loss < history.best:
            best.update(weights_of(module, "best/"))
        history.steps.append(step)
        history.losses.append(loss)
        history.seconds, later = time.monotonic() - start, history.losses[1:] or [0]
        # A tuned model may get worse before it gets better, so the first check is left out.
        history.stopped_early = len(later) - 1 - later.index(min(later)) >= budget.patience
        if checkpoint and 0 < done < 1:
            arrays = weights_of(module, "now/") | optimiser_state(optimisers) | ({} if improved else best)
            checkpoint.save({"history": asdict(history), "done": done}, arrays)

    if not saved:
        check()
    with task("Training", 1) as advance:
        advance(done)
        while done < 1 and not history.stopped_early:
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate * min((done + 1 / (budget.steps or 1_000)) / WARM_UP, 1 - done)
            module.train()
            module.zero_grad()
            batch_loss().backward()
            for optimiser in optimisers:
                optimiser.step()
            step += 1
            before, done = done, budget.share_used(step, time.monotonic() - start)
            advance(done - before)
            if int(done * budget.checks) > int(before * budget.checks):
                check()
    load_weights(module, best, "best/")
    module.eval()
    return history
