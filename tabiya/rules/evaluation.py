"""The truth values of a program's concepts in positions: from its circuit, or from Prolog itself."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from tabiya.ccas.prolog_text import atom
from tabiya.datasets.positions import Positions
from tabiya.progress import task
from tabiya.rules.circuits import circuit_of, is_worth_compiling
from tabiya.rules.program import Program, listed
from tabiya.rules.terms import instance_terms

BATCH = 250  # positions in one request
CALLS = 50_000  # and concepts times positions
CHUNK = 40 * BATCH  # positions that are written as terms at once
CIRCUIT_BATCH = 1 << 17

Request = tuple[str, bool]  # a concept's id, and whether the colours are swapped


def truths(
    program: Program, wanted: tuple[Request, ...], positions: Positions, *, compiled: bool | None
) -> np.ndarray:
    """An array (concepts, positions). If ``compiled`` is None, the number of positions decides."""
    if compiled is None:
        compiled = is_worth_compiling(program, wanted, len(positions))
    if not compiled:
        return _interpreted(program, wanted, positions)
    circuit = circuit_of(program, wanted)
    values = np.empty((len(wanted), len(positions)), bool)
    for start in range(0, len(positions), CIRCUIT_BATCH):
        batch = positions[start : start + CIRCUIT_BATCH]
        holds, doubts = circuit.evaluate(batch)
        rows = np.flatnonzero(doubts.any(1))
        if len(rows):
            columns = np.flatnonzero(doubts.any(0))
            doubtful = [wanted[row] for row in rows.tolist()]
            holds[np.ix_(rows, columns)] = _interpreted(program, doubtful, batch[columns])
        values[:, start : start + len(batch)] = holds
    return values


def _interpreted(program: Program, wanted: Sequence[Request], positions: Positions) -> np.ndarray:
    values = np.zeros((len(wanted), len(positions)), bool)
    size = min(max(CALLS // max(len(wanted), 1), 1), BATCH)
    with task("Applying the rules", values.size) as advance:
        for swapped in {swapped for _, swapped in wanted}:
            rows = [row for row, request in enumerate(wanted) if request[1] == swapped]
            ids = [wanted[row][0] for row in rows]
            for start, terms in term_batches(program, positions, size, swapped):
                values[rows, start : start + len(terms)] = truths_of_terms(program, [(ids, terms)])[0].T
                advance(len(rows) * len(terms))
    return values


def truths_of_terms(
    program: Program, jobs: Sequence[tuple[Sequence[str], Sequence[str]]]
) -> list[np.ndarray]:
    """For each job of concept ids and instance terms, an array (instances, ids)."""
    texts = [f"{listed(list(map(atom, ids)))}-{listed(terms)}" for ids, terms in jobs]
    return [
        (np.frombuffer(bits.encode(), np.uint8) == ord("1")).reshape(len(terms), len(ids))
        for bits, (ids, terms) in zip(program.ask("holds", listed(texts)), jobs, strict=True)
    ]


def term_batches(
    program: Program, positions: Positions, size: int, mirrored: bool
) -> Iterator[tuple[int, list[str]]]:
    """The positions as instance terms, so many at a time, each batch with the row at which it starts."""
    handed = program.load().handed
    for first in range(0, len(positions), CHUNK):
        terms = instance_terms(
            positions[first : first + CHUNK], first=first, mirrored=mirrored, handed=handed
        )
        for start in range(0, len(terms), size):
            yield first + start, terms[start : start + size]


@lru_cache(maxsize=256)
def structures_reached(program: Program, ids: tuple[str, ...]) -> list[list[str]]:
    """For each concept, the ids of the structures that must stand and that its definition can reach."""
    return program.ask("structures", listed(list(map(atom, ids)))) if ids else []
