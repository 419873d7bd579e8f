"""The one training loop: a budget of steps and time, a falling rate, and the best weights on held-out data.

Torch is imported only when a function is called.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tabiya.errors import InputError, TabiyaError, require
from tabiya.progress import task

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
    steps: int
    minutes: float  # the schedule is squeezed to end within this time
    checks: int = 20  # on held-out data, evenly through the run
    patience: int = 5  # checks without a new best before the run stops

    def __post_init__(self) -> None:
        if not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes must be above 0, not {self.minutes}.")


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
    """Jordan's Muon for weight matrices. Torch's own works in bfloat16, which most CPUs only emulate."""
    torch = import_torch("Training")

    class Muon(torch.optim.Optimizer):  # type: ignore[name-defined]
        @torch.no_grad()
        def step(self) -> None:
            for group in self.param_groups:
                for weight in group["params"]:
                    momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                    momentum.lerp_(weight.grad, 0.05)
                    update = _orthogonalised(weight.grad.lerp(momentum, 0.95))
                    weight.mul_(1 - group["lr"] * weight_decay)
                    weight.sub_(update, alpha=group["lr"] * max(1, weight.shape[0] / weight.shape[1]) ** 0.5)

    return Muon(list(parameters), {"lr": lr})


def _orthogonalised(matrix: Any) -> Any:
    """Five Newton-Schulz steps, with the published coefficients, bring all singular values near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.T if tall else x


def train(
    module: Any,
    optimisers: Sequence[Any],
    batch_loss: Callable[[], Any],
    held_out_loss: Callable[[], float],
    budget: Budget,
) -> History:
    """Train ``module`` in place, and leave it in evaluation mode with its best weights."""
    torch = import_torch("Training")
    rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    history, start, best = History(), time.monotonic(), {}

    def check(step: int) -> None:
        module.eval()
        with torch.no_grad():
            loss = held_out_loss()
        if not math.isfinite(loss):
            raise TabiyaError("training diverged. Try another --seed.")
        if not history.losses or loss < history.best:
            best.update({name: value.clone() for name, value in module.state_dict().items()})
        history.steps.append(step)
        history.losses.append(loss)
        module.train()

    check(0)
    step, done = 0, 0.0
    with task("Training", 1) as advance:
        while done < 1 and not history.stopped_early:
            for group, rate in rates:
                group["lr"] = rate * min((done + 1 / budget.steps) / WARM_UP, 1 - done)
            module.zero_grad()
            batch_loss().backward()
            for optimiser in optimisers:
                optimiser.step()
            step += 1
            clock = ((time.monotonic() - start) / (60 * budget.minutes) - CLOCK_SLACK) / (1 - CLOCK_SLACK)
            before, done = done, min(max(step / budget.steps, clock), 1)
            advance(done - before)
            if int(done * budget.checks) > int(before * budget.checks):
                check(step)
                later = history.losses[1:]  # a tuned model may get worse before it gets better
                history.stopped_early = len(later) - 1 - later.index(min(later)) >= budget.patience
    module.load_state_dict(best)
    module.eval()
    history.seconds = time.monotonic() - start
    return history
