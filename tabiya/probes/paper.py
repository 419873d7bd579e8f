"""Marchiafava and Sen's experiment, twice: with the labels in the mover's view, and left in White's."""

from collections.abc import Sequence
from dataclasses import replace

from tabiya.engines.terms import TERMS
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes.networks import Probeable, as_subjects
from tabiya.probes.probing import run_probes
from tabiya.probes.scores import Probed
from tabiya.probes.tables import Table

LAYERS = ("block1", "block3", "block6")
LEFT = " (left in White's view)"


def paper_experiment(
    table: Table,
    subjects: Probeable | Sequence[Probeable],
    *,
    layers: Sequence[str] = (),
    cache: PathLike | None = None,
    seed: int = 0,
) -> Probed:
    """``table`` holds Stockfish's terms in White's view, in columns such as ``mobility_total_mg``."""
    terms = {f"{term}_total_mg": term.replace("_", " ") for term in TERMS}
    targets = [  # a table that is said to be in the mover's view already is left as it was written
        replace(target, name=terms[target.name] + suffix)
        for view, suffix in (("white", ""), ("mover", LEFT))
        for target in table.targets(view=view)
        if target.name in terms
    ]
    if not targets:
        raise InputError("the table has no column of Stockfish's terms, such as mobility_total_mg.")
    networks = as_subjects(subjects)
    layers = layers or [name for name in LAYERS if all(name in subject.layers for subject in networks)]
    probed = run_probes(
        table.positions, networks, targets, layers=layers, games=table.games, cache=cache, seed=seed
    )
    results = [
        replace(result, view="white") if result.target.endswith(LEFT) else result for result in probed.results
    ]
    return replace(probed, results=results)
