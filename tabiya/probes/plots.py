"""The report's plots: scores by layer, by alpha, and by layer and training step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from tabiya.probes.metrics import SHORT_NAMES
from tabiya.probes.rows import TargetRows
from tabiya.views import plots

MOST_TICKS = 10


@contextmanager
def _panels(path: Path, targets: Sequence[TargetRows]) -> Iterator[list[tuple[Axes, TargetRows]]]:
    columns = min(len(targets), 4)
    with plots.figure(path, rows=-(-len(targets) // columns), columns=columns, panel=(3.3, 2.5)) as panels:
        for axes, target in zip(panels.flat, targets, strict=False):
            name = target.best["target"]
            axes.set_title(name if len(name) <= 44 else f"{name[:20]}…{name[-23:]}", fontsize=8.5)
            axes.set_ylabel(SHORT_NAMES[target.best["metric"]])
        for axes in panels.flat[len(targets) :]:
            axes.axis("off")
        yield list(zip(panels.flat, targets, strict=False))
        plots.legend(panels[0, 0])


def _ticks(labels: Sequence[str]) -> tuple[range, Sequence[str]]:
    step = (len(labels) - 1) // MOST_TICKS + 1
    return range(0, len(labels), step), labels[::step]


def plot_layers(targets: Sequence[TargetRows], layers: Sequence[str], path: Path) -> None:
    with _panels(path, targets) as panels:
        for axes, target in panels:
            for net, rows in target.nets.items():
                places = [layers.index(row["layer"]) for row in rows]
                low, high = np.array([row["interval"] for row in rows], float).T
                plots.band(axes, places, [row["score"] for row in rows], low, high, label=net)
            axes.axhline(target.best["baseline"], **plots.BASELINE, label="best control")
            axes.plot(places, [row["random_net"] for row in rows], ".:", color="#555555", label="untrained")
            axes.plot(
                places, [row["shuffled"] for row in rows], ".-", color="#bbbbbb", label="shuffled labels"
            )
            axes.set_xticks(*_ticks(layers), rotation=45, ha="right", fontsize=8)
            axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.3))


def plot_alphas(targets: Sequence[TargetRows], path: Path) -> None:
    with _panels(path, targets) as panels:
        for axes, target in panels:
            for net, row in target.bests.items():
                axes.semilogx(
                    list(map(float, row["by_alpha"])), list(row["by_alpha"].values()), ".-", label=net
                )
            axes.xaxis.set_major_formatter(lambda alpha, _: f"{alpha:g}")
            axes.set(xlabel="alpha", ylim=(max(axes.get_ylim()[0], -0.5), None))


def plot_training(
    targets: Sequence[TargetRows], layers: Sequence[str], steps: Mapping[str, int], path: Path
) -> None:
    """For each target, what each layer adds at each step. A dot marks an interval above zero."""
    nets = sorted(steps, key=steps.__getitem__)
    with _panels(path, targets) as panels:
        for axes, target in panels:
            added = np.full((len(layers), len(nets)), np.nan)
            for net, rows in target.nets.items():
                for row in rows:
                    added[layers.index(row["layer"]), nets.index(net)] = row["added"]
                    if row["is_clear"]:
                        axes.plot(
                            nets.index(net),
                            layers.index(row["layer"]),
                            "wo",
                            markersize=4,
                            markeredgecolor="k",
                        )
            most = max(np.nanmax(abs(added)), 0.05)
            image = axes.imshow(added, cmap="RdBu", vmin=-most, vmax=most, origin="lower", aspect="auto")
            axes.figure.colorbar(image, label=f"{SHORT_NAMES[target.best['metric']]} added")
            axes.set_xticks(*_ticks([f"{steps[net]:,}" for net in nets]), rotation=45, ha="right", fontsize=8)
            axes.set_yticks(*_ticks(layers), fontsize=8)
            axes.set(xlabel="training step", ylabel="")
            axes.grid(False)
