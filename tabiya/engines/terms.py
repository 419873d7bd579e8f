"""The classical terms that Stockfish 8 to 16 print for ``eval``."""

from collections.abc import Mapping, Sequence

import numpy as np

from tabiya.engines.uci import AHEAD, CLASSICAL_SWITCH, EngineSpec, UciEngine
from tabiya.errors import InputError
from tabiya.progress import notice, task

TERMS = (
    *("material", "imbalance", "pawns", "knights", "bishops", "rooks"),
    *("queens", "mobility", "king_safety", "threats", "passed_pawns", "space"),
)
SIDES, PHASES = ("white", "black", "total"), ("mg", "eg")
_SPELLINGS = {"bishop": "bishops", "passed": "passed_pawns"}
# Stockfish 12 to 16 stop early in a lopsided position, and print the terms that they skip as 0.00.
# They may stop before any of LATE_TERMS, or before LAST_TERMS.
LATE_TERMS, LAST_TERMS = TERMS[3:], ("threats", "space")
LAZY_LEAD = 5.6  # pawns, midgame plus endgame: no version stops below this (15.1 does from 2084/361)
_KNOWN_POSITION = "r1bqkbnr/pppp1ppp/2n5/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R w KQkq - 2 3"


def parse_terms(lines: Sequence[str]) -> dict[str, float]:
    """Values named as ``mobility_white_mg``, in White's view; none if the engine gave no terms."""
    found: dict[str, float] = {}
    for cells in (line.strip("| ").split("|") for line in lines):
        name = cells[0].strip().lower().replace(" ", "_")
        if len(cells) == 4 and (term := _SPELLINGS.get(name, name)) in TERMS:
            for side, cell in zip(SIDES, cells[1:], strict=True):
                if "--" not in cell:
                    found |= {
                        f"{term}_{side}_{phase}": float(x)
                        for phase, x in zip(PHASES, cell.split(), strict=True)
                    }
    return found if any(found.values()) else {}  # a special endgame evaluator leaves every term at zero


def blank_skipped_terms(columns: Mapping[str, np.ndarray], *, lazy: bool = False) -> int:
    """Put NaN for the terms that Stockfish skipped, in place. Returns the number of such rows.

    Threats and space can both truly be zero, so they count as skipped only if the engine is known to be
    ``lazy``, or some row shows that it is.
    """

    def names_of(terms: Sequence[str]) -> list[str]:
        return [name for name in columns if name.rsplit("_", 2)[0] in terms]

    def all_zero(terms: Sequence[str]) -> np.ndarray:
        return np.all([columns[name] == 0 for name in names_of(terms)], axis=0)

    if not all(names_of([term]) for term in TERMS):
        return 0
    totals = [name for name in names_of(TERMS) if "_total_" in name]
    phases = len({name[-2:] for name in totals})
    lead = abs(np.sum([columns[name] for name in totals], axis=0))
    lopsided = lead > LAZY_LEAD if phases == len(PHASES) else lead > LAZY_LEAD / 4  # a looser test, on one
    stopped_first = lopsided & all_zero(LATE_TERMS)
    if not (lazy or stopped_first.any()):
        return 0
    stopped = lopsided & all_zero(LAST_TERMS)
    for terms, rows in ((LATE_TERMS, stopped_first), (LAST_TERMS, stopped)):
        for name in names_of(terms):
            columns[name][rows] = np.nan
    return int(stopped.sum())


def report_skipped_terms(count: int, total: int) -> None:
    if count:
        notice(
            f"In {count:,} of {total:,} positions one side is so far ahead that Stockfish skipped some "
            "terms. Those values are left out."
        )


def classical_terms(fens: Sequence[str], spec: EngineSpec | None = None) -> tuple[dict[str, np.ndarray], str]:
    """Each term for each FEN, and the engine's name. NaN where it gives none, as in check, or skips one."""
    with UciEngine(spec or EngineSpec()) as engine, task("Asking Stockfish", len(fens)) as advance:

        def ask(batch: Sequence[str]) -> list[list[str]]:
            requests = [f"position fen {fen}\neval\nisready" for fen in batch]
            return engine.ask(requests, "readyok", ahead=AHEAD)

        if CLASSICAL_SWITCH in engine.known_options:  # or it prints a slow table of its network too
            engine.ask([f"setoption name {CLASSICAL_SWITCH} value false\nisready"], "readyok")
        (example,) = ask([_KNOWN_POSITION])
        if not (names := parse_terms(example)):
            raise InputError(
                f"{engine.name} prints no classical terms. Only Stockfish 8 to 16 do, as 16.1 removed them. "
                "Give one of those as `engine`, or choose other targets."
            )
        rows: list[dict[str, float]] = []
        for start in range(0, len(fens), 500):
            rows += map(parse_terms, ask(fens[start : start + 500]))
            advance(len(rows) - start)
    columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    lazy = any("Winnable" in line for line in example)  # a row that came with version 12
    report_skipped_terms(blank_skipped_terms(columns, lazy=lazy), len(fens))
    return columns, engine.name
