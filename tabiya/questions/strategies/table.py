"""The strategies by name. The command line lists them at start-up, so this imports none of them."""

from typing import TYPE_CHECKING

from tabiya.kinds import KindTable

if TYPE_CHECKING:
    from tabiya.questions.strategies.protocol import Strategy

STRATEGIES: "KindTable[Strategy]" = KindTable(
    "strategy",
    {
        "nilpattern": "tabiya.questions.strategies.nilpattern:STRATEGY",
        "chunks": "tabiya.questions.strategies.chunks:STRATEGY",
        "neural": "tabiya.questions.strategies.neural:STRATEGY",
    },
)
"""The strategies that ``learn`` and ``load_model`` know. ``STRATEGIES.add(name, strategy)`` adds yours."""
