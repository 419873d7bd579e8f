"""The HTML report: concepts as diagrams, with their figures and games, in one self-contained file."""

from pathlib import Path

import numpy as np

from tabiya.ccas.concepts import Concepts
from tabiya.concepts.evidence import Example
from tabiya.files import PathLike
from tabiya.views.pages import write_page

MAX_CARDS = 3_000


def write_report(concepts: Concepts, path: PathLike) -> None:
    """Write the report. Of a very large run it holds the 3,000 most telling concepts, and says so."""
    ranked = concepts.ranking().tolist()
    rows = list(dict.fromkeys(ranked + np.argsort(-concepts.merits(), kind="stable").tolist()))[:MAX_CARDS]
    examples: dict[Example, int] = {}
    cards = [
        {
            "concept": concept,
            "ranked": order < len(ranked),
            "specific": specific,
            "absent": any(selector.says_absent for selector in concept.pattern.selectors),
            "examples": [examples.setdefault(example, len(examples)) for example in concept.examples],
        }
        for order, (concept, specific) in enumerate(
            zip(concepts[rows], concepts.specific_mask()[rows], strict=True)
        )
    ]
    games = [{"title": str(example), **vars(example)} for example in examples]
    write_page(path, Path(__file__).with_name("report.html"), concepts=concepts, cards=cards, games=games)
