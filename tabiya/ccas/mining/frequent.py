"""From relevance lists to their frequent patterns."""

from collections.abc import Sequence

from tabiya.ccas.mining.condensing import Frequent, gather
from tabiya.ccas.mining.rows import Rows
from tabiya.ccas.mining.search import Tree, grow
from tabiya.ccas.mining.settings import MiningSettings
from tabiya.ccas.mining.widening import selectors_for
from tabiya.ccas.relevance import RelevanceLists
from tabiya.ccas.selectors import Selector


def selector_counts(selectors: Sequence[Selector], rows: Rows) -> dict[Selector, int]:
    """How many positions pass each selector."""
    return {selector: rows.census.count(selector) for selector in selectors}


def frequent_patterns(
    rows: Rows, lists: RelevanceLists, settings: MiningSettings, least: int, *, budget: int
) -> Frequent:
    """The patterns that at least ``least`` positions match, as far as ``settings.keep`` keeps them."""
    names = settings.attributes(lists)
    tried = {name: selectors_for(name, rows.census, least, settings.widen) for name in names}
    counts = selector_counts([selector for selectors in tried.values() for selector in selectors], rows)
    in_order = settings.algorithm == "backtracking"
    trees = [
        Tree([[tried[name]] for name in members], counts, keys=int(bool(lists)), in_order=in_order)
        for members in [listed.members for listed in lists] or [names]
    ]
    grow(trees, rows, least, max_length=settings.length_limit(lists), budget=budget, prune=lambda tree: None)
    return gather(trees, "all" if settings.keep == "compact" else settings.keep)
