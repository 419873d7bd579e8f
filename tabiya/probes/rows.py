"""Stored probe results of any version, grouped by target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]  # a stored ``ProbeResult``, and ``is_clear``: whether its added interval is above zero


@dataclass(frozen=True)
class TargetRows:
    """One target's results, for one kind of probe."""

    nets: dict[str, list[Row]]  # by network, a row for each layer

    @property
    def bests(self) -> dict[str, Row]:
        """Each network's best layer."""
        return {net: max(rows, key=lambda row: row["score"]) for net, rows in self.nets.items()}

    @property
    def best(self) -> Row:
        return max(self.bests.values(), key=lambda row: row["added"])


def by_target(results: Iterable[Mapping[str, Any]]) -> list[TargetRows]:
    """Those with a score, ranked by what a network adds."""
    groups: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for row in results:
        if row["score"] is not None and row["added"] is not None:
            nets = groups.setdefault((row["target"], row["probe"]), {})
            nets.setdefault(row["net"], []).append(_completed(row))
    return sorted(map(TargetRows, groups.values()), key=lambda target: -target.best["added"])


def _completed(row: Mapping[str, Any]) -> Row:
    """Before version 3 there were two controls, and ``added`` had no interval."""
    if row.get("baseline") is not None:
        low = row["added_interval"][0]
        return {**row, "is_clear": low is not None and low > 0}
    controls = {"raw board": row["raw_board"], "untrained": row["random_net"]}
    return {
        **row,
        "baseline": row["score"] - row["added"],
        "best_control": max(controls, key=lambda name: controls[name] or 0),
        "controls": controls,
        "added_interval": None,
        "is_clear": False,
    }
