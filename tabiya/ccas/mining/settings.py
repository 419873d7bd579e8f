"""``MiningSettings``: the options of a run of the miner, checked once and passed on together."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from tabiya.ccas.mining.compact import DEFAULT_SIZE
from tabiya.ccas.mining.nilpatterns import WIDENINGS
from tabiya.ccas.relations.attributes import MOVES
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.items import DEFAULT_SUPPORT, min_count
from tabiya.datasets.attributes import ATTRIBUTES, SQUARES
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.errors import InputError
from tabiya.jobs import Runner

ALGORITHMS = ("permutation", "backtracking")
KEEPS = ("all", "closed", "maximal", "compact")
DEFAULT_BUDGET = 100_000
DEFAULT_FDR = 0.05
UNLISTED_LENGTH = 3

_RECORDED = (
    "min_support",
    "algorithm",
    "keep",
    "max_length",
    "widen",
    "squares",
    "max_patterns",
    "max_concepts",
)


@dataclass(frozen=True, kw_only=True)
class MiningSettings:
    """The options of ``mine``, which explains them. Raises ``InputError`` for a value out of range."""

    # What to mine for.
    lists: RelevanceLists = field(default_factory=lambda: RelevanceLists([]))
    min_support: float | str = DEFAULT_SUPPORT
    algorithm: str = "permutation"
    keep: str = "all"
    max_length: int | None = None
    widen: Collection[str] = ()
    squares: bool = False
    max_patterns: int = DEFAULT_BUDGET
    max_concepts: int = DEFAULT_SIZE
    fdr: float = DEFAULT_FDR
    # Which positions of games, and where the work is done.
    plies: Plies = field(default_factory=Plies)
    identity: str = "diagram"
    scheduler: str | Runner | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        min_count(self.min_support, 1)
        object.__setattr__(self, "widen", (self.widen,) if isinstance(self.widen, str) else tuple(self.widen))
        choices = [("algorithm", self.algorithm, ALGORITHMS), ("keep", self.keep, KEEPS)]
        for name, value, allowed in choices + [("widen", kind, WIDENINGS) for kind in self.widen]:
            if value not in allowed:
                raise InputError(f"`{name}` must be one of {', '.join(allowed)}, not '{value}'.")
        for name in ("max_length", "max_patterns", "max_concepts"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"`{name}` must be at least 1, not {getattr(self, name)}.")
        if self.widen and self.keep == "compact":
            raise InputError('`keep="compact"` needs exact values, so it cannot be used with `widen`.')
        if not 0 < self.fdr <= 1:
            raise InputError(f"`fdr` must be above 0 and at most 1, not {self.fdr}.")
        if self.algorithm == "backtracking" and not self.lists:
            raise InputError("backtracking follows the order of a list, so it needs lists.")

    def to_json(self) -> dict[str, Any]:
        """The settings that stored files record here. They record the lists and the positions apart."""
        recorded = {name: getattr(self, name) for name in _RECORDED}
        return recorded | {"min_support": str(self.min_support), "widen": list(self.widen)}

    @property
    def attributes(self) -> list[str]:
        """All that the run looks at."""
        if self.lists:
            return list(dict.fromkeys(name for listed in self.lists for name in listed.mined_attributes))
        return list(SQUARES if self.squares else ATTRIBUTES)

    @property
    def move_attributes(self) -> list[str]:
        """Those of ``attributes`` that are relations of a move."""
        return [name for name in self.attributes if name.partition(".")[0] in MOVES]

    def reading(self, games: Games) -> Games:
        """The games as this run reads them: with a table's moves, if it needs those."""
        return games.with_moves() if self.identity == "tracked" or self.move_attributes else games

    @property
    def length_limit(self) -> int | None:
        """The most selectors in a pattern; None for no limit."""
        return self.max_length or (None if self.lists else UNLISTED_LENGTH)
