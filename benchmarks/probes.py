"""Running a network, sweeping probes, and the memory of a run over every layer."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from harness import TABIYA, command, paired, run_jobs, show

if TYPE_CHECKING:
    from tabiya import Positions


def _positions(data: Path, count: int) -> "Positions":
    import tabiya

    return tabiya.sample_positions(tabiya.read_games(data / "games/amateur.pgn.zst"), count)


def inference(data: Path) -> None:
    import torch

    import tabiya

    network, positions = tabiya.load_network(data / "nets/maia-1900.pb.gz"), _positions(data, 2_048)
    planes = network.planes(positions)
    with torch.inference_mode():
        plain = {
            f"plain, batches of {size}": lambda size=size: list(map(network.module, planes.split(size)))
            for size in (64, 256)
        }
        seconds = paired(
            {"Tabiya, with encoding and legal moves": lambda: network.evaluate(positions)} | plain
        )
    for who, taken in seconds.items():
        show(f"{who}: positions a second", len(positions) / taken)
    ours, *others = seconds.values()
    show("times as fast as the better plain forward pass", min(others) / ours)


def sweep(data: Path) -> None:
    import numpy as np
    from sklearn.linear_model import Ridge
    from sklearn.metrics import r2_score

    import tabiya
    from tabiya.probes import solvers

    positions = _positions(data, 4_000)
    x = tabiya.load_subject(data / "nets/maia-1900.pb.gz").activations(positions, ["block3"])["block3"]
    patterns = tabiya.mine(positions, tabiya.read_lists("general"), min_support=0.1)[:100]
    y, folds = patterns.evaluate(positions).astype(np.float32), np.arange(len(x)) * 4 // len(x)
    train, ours, theirs = folds < 3, {}, {}

    def together() -> None:
        solver = solvers.Ridge(x, folds)
        for alpha in solvers.ALPHAS:
            ours[alpha] = r2_score(y[~train], solver.predict((0, 1, 2), alpha, y), multioutput="raw_values")

    def multi_output() -> None:
        model = Ridge()
        for alpha in solvers.ALPHAS:
            predicted = model.set_params(alpha=alpha).fit(x[train], y[train]).predict(x[~train])
            theirs[alpha] = r2_score(y[~train], predicted, multioutput="raw_values")

    fast, slow = paired({"Tabiya": together, "scikit-learn": multi_output}).values()
    show(f"100 targets by 7 alphas, {fast:.1f} s against {slow:.1f} s", slow / fast, least=1)
    difference = max(abs(ours[alpha] - theirs[alpha]).max() for alpha in solvers.ALPHAS)
    show("the largest difference in R²", difference, most=0.001)


def memory(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = data / "games/amateur.pgn.zst", "--net", data / "nets/maia-1900.pb.gz"
        seconds, peak = command(
            *TABIYA, "probe", "run", *inputs, "--positions", 20_000, "--layers", "all", "-o", folder
        )
    show(f"peak GB for 20,000 positions and all layers, in {seconds / 60:.0f} min", peak, most=4)


if __name__ == "__main__":
    run_jobs(__doc__, {job.__name__: job for job in (inference, sweep, memory)})
