"""What to mine for."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from tabiya.ccas.mining.compact import DEFAULT_SIZE
from tabiya.ccas.mining.nilpatterns import WIDENINGS
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.items import DEFAULT_SUPPORT, min_count
from tabiya.datasets.attributes import ATTRIBUTES, SQUARES
from tabiya.errors import InputError, clipped

ALGORITHMS = ("permutation", "backtracking")
KEEPS = ("all", "closed", "maximal", "compact")
DEFAULT_BUDGET = 100_000
UNLISTED_LENGTH = 3


@dataclass(frozen=True, kw_only=True)
class MiningSettings:
    """What to mine for. Raises ``InputError`` for a value that is out of range."""

    min_support: float | str = DEFAULT_SUPPORT  # the share of positions that a pattern must match
    algorithm: str = "permutation"  # the key with every subset of its list, or with each prefix
    keep: str = "all"
    max_length: int | None = None  # selectors in a pattern; without lists, 3 unless given
    widen: Collection[str] = ()  # "or" joins neighbouring values; "not" denies usual ones
    squares: bool = False  # without lists, mine the 64 squares in place of the 32 attributes
    max_patterns: int = DEFAULT_BUDGET  # frequent patterns, counted for each list, before `keep`
    max_concepts: int = DEFAULT_SIZE  # for keep="compact"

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

    def to_json(self) -> dict[str, Any]:
        """The settings as stored files record them."""
        return asdict(self) | {"min_support": str(self.min_support), "widen": list(self.widen)}

    def attributes(self, lists: RelevanceLists) -> list[str]:
        """All that a run with these lists looks at."""
        if isinstance(lists, str):
            raise InputError(
                f"`lists` takes relevance lists, not a name. Use read_lists('{clipped(lists)}')."
            )
        if lists:
            return list(dict.fromkeys(name for listed in lists for name in listed.mined_attributes))
        if self.algorithm == "backtracking":
            raise InputError("backtracking follows the order of a list, so it needs lists.")
        return list(SQUARES if self.squares else ATTRIBUTES)

    def length_limit(self, lists: RelevanceLists) -> int | None:
        """The most selectors in a pattern of a run with these lists; None for no limit."""
        return self.max_length or (None if lists else UNLISTED_LENGTH)
