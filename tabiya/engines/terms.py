"""The classical terms that Stockfish 8 to 15.1 print for ``eval``."""

from collections.abc import Sequence

import numpy as np

from tabiya.engines.uci import AHEAD, EngineSpec, UciEngine
from tabiya.errors import InputError
from tabiya.progress import task

TERMS = (
    *("material", "imbalance", "pawns", "knights", "bishops", "rooks"),
    *("queens", "mobility", "king_safety", "threats", "passed_pawns", "space"),
)
SIDES, PHASES = ("white", "black", "total"), ("mg", "eg")
_SPELLINGS = {"bishop": "bishops", "passed": "passed_pawns"}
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


def classical_terms(fens: Sequence[str], spec: EngineSpec | None = None) -> tuple[dict[str, np.ndarray], str]:
    """Each term for each FEN, and the engine's name. NaN where it gives none, as in check."""
    with UciEngine(spec or EngineSpec()) as engine, task("Asking Stockfish", len(fens)) as advance:

        def ask(some: Sequence[str]) -> list[dict[str, float]]:
            requests = [f"position fen {fen}\neval\nisready" for fen in some]
            return list(map(parse_terms, engine.ask(requests, "readyok", ahead=AHEAD)))

        if "Use NNUE" in engine.known_options:  # or it prints a slow table of its network too
            engine.ask(["setoption name Use NNUE value false\nisready"], "readyok")
        if not (names := ask([_KNOWN_POSITION])[0]):
            raise InputError(
                f"{engine.name} prints no classical terms. Only Stockfish 8 to 15.1 do: "
                "give one with --engine."
            )
        rows = []
        for start in range(0, len(fens), 500):
            rows += ask(fens[start : start + 500])
            advance(len(rows) - start)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}, engine.name
