"""Marchiafava and Sen's experiment, twice: with the labels in the mover's view, and left in White's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tabiya.engines.terms import TERMS
from tabiya.errors import InputError
from tabiya.probes.probing import Probed, run_probes
from tabiya.probes.subjects import Subject
from tabiya.probes.tables import Table

LAYERS = ("block1", "block3", "block6")
LEFT = " (left in White's view)"


def paper_experiment(
    table: Table, subjects: Sequence[Subject], *, layers: Sequence[str] = (), **options: Any
) -> Probed:
    """``table`` holds Stockfish's terms in White's view, in columns such as ``mobility_total_mg``."""
    terms = {f"{term}_total_mg": term.replace("_", " ") for term in TERMS}
    targets = [
        replace(one, name=terms[one.name] + suffix, view=shown)
        for view, shown, suffix in (("white", "mover", ""), ("mover", "white", LEFT))
        for one in table.targets(view=view)
        if one.name in terms
    ]
    if not targets:
        raise InputError("the table has no column of Stockfish's terms, such as mobility_total_mg.")
    layers = layers or [name for name in LAYERS if all(name in subject.layers for subject in subjects)]
    return run_probes(table.positions, subjects, targets, layers=layers, games=table.games, **options)
