"""From relevance lists to their frequent patterns."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from tabiya.ccas.attribute_names import is_attribute
from tabiya.ccas.mining.condensing import Frequent, gather
from tabiya.ccas.mining.rows import Rows
from tabiya.ccas.mining.rules_of_chess import TruismFilter
from tabiya.ccas.mining.search import Entry, Tree, grow
from tabiya.ccas.mining.settings import MiningSettings
from tabiya.ccas.mining.widening import selectors_for
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.selectors import Selector
from tabiya.concepts.blocks import Block
from tabiya.concepts.items import Itemsets, sizes
from tabiya.datasets.attributes import SQUARES


def _count_in_block(selectors: Sequence[Selector], block: Block) -> np.ndarray:
    return sizes(Itemsets.each_alone(selectors).bits(block.positions))


def selector_counts(selectors: Sequence[Selector], rows: Rows) -> dict[Selector, int]:
    """How many positions pass each selector. A widened relation takes a pass, since its values overlap."""
    counts = {selector: rows.census.count(selector) for selector in selectors}
    if widened := [selector for selector in selectors if selector.relation and not selector.is_plain]:
        counts.update(zip(widened, rows.fold(partial(_count_in_block, widened)).tolist(), strict=True))
    return counts


def _choices(selectors: Sequence[Selector]) -> Entry:
    """A pattern takes one selector on an attribute, or, where it has several values, one for each kind.

    Of the squares that such a relation has, it takes one: two or more would only say where the piece stands.
    """
    if not selectors or not selectors[0].is_repeatable:
        return [selectors]
    choices: dict[object, list[Selector]] = {}
    for selector in selectors:
        choice = "not" if selector.negated else "square" if selector.values[0] in SQUARES else selector.values
        choices.setdefault(choice, []).append(selector)
    return list(choices.values())


def _suits(selector: Selector, listed: RelevanceList) -> bool:
    """A key must say that its relation is there. Beside a piece's square, those it reaches are no news."""
    if selector.relation is None:
        return True
    if selector.attribute == listed.key and selector.says_absent:
        return False
    subject = selector.relation.subject
    is_placed = subject in SQUARES or subject in listed.mined_attributes or f"{subject}.on" in listed.members
    return not (is_placed and selector.is_repeatable and selector.values[0] in SQUARES)


def _tree(
    listed: RelevanceList, tried: Mapping[str, list[Selector]], counts: Mapping[Selector, int], in_order: bool
) -> Tree:
    names, keys = listed.mined_attributes, 1
    if not is_attribute(listed.key) and not in_order:  # every pattern has some relation of that subject
        about_key = [name for name in names if name.startswith(f"{listed.key}.")]
        names, keys = tuple(dict.fromkeys([*about_key, *names])), len(about_key)
    entries = [_choices([selector for selector in tried[name] if _suits(selector, listed)]) for name in names]
    return Tree(entries, counts, keys=keys, in_order=in_order)


def _repeating(tree: Tree) -> np.ndarray:
    """Which of the longest patterns end in a selector that an earlier one on its attribute overlaps."""
    overlap = np.zeros((len(tree.items),) * 2, bool)
    for row, selector in enumerate(tree.items):
        if selector.is_repeatable and not selector.is_plain:
            overlap[row] = [
                other.attribute == selector.attribute and not set(other.values).isdisjoint(selector.values)
                for other in tree.items
            ]
    level = tree.levels[-1]
    return np.any((overlap | overlap.T)[level[:, :-1], level[:, -1:]], axis=1)


def frequent_patterns(
    rows: Rows, lists: RelevanceLists, settings: MiningSettings, least: int, *, budget: int
) -> Frequent:
    """The patterns that at least ``least`` positions match, as far as ``settings.keep`` keeps them."""
    names = settings.attributes(lists)
    tried = {name: selectors_for(name, rows.census, least, settings.widen) for name in names}
    counts = selector_counts([selector for selectors in tried.values() for selector in selectors], rows)
    tried = {
        name: [selector for selector in found if counts[selector] >= least] for name, found in tried.items()
    }
    trees = [_tree(listed, tried, counts, settings.algorithm == "backtracking") for listed in lists]
    trees = trees or [Tree([[tried[name]] for name in names], counts, keys=0, in_order=False)]
    filters = {tree: TruismFilter(tree, rows.census.positions) for tree in trees}

    def prune(tree: Tree) -> None:
        if settings.widen:
            tree.drop(_repeating(tree))
        filters[tree].prune()

    grow(trees, rows, least, max_length=settings.length_limit(lists), budget=budget, prune=prune)
    return gather(trees, "all" if settings.keep == "compact" else settings.keep)
