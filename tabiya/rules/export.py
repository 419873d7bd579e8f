"""Instances, nilpatterns and concepts as one file that plain ``swipl`` loads."""

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.mining.miner import nilpatterns
from tabiya.ccas.prolog_text import atom
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.support import DEFAULT_SUPPORT
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike, atomic_path
from tabiya.rules.engine import PROLOG_FILES
from tabiya.rules.named import Rules
from tabiya.rules.terms import instance_terms, pattern_goal

_HEADING = """\
% Written by Tabiya. Load it with swipl, and try:
%   ?- position(N, P), at(P, bK, g8), concept(Name, P).
%   ?- nilpattern(wK, Squares).
%   ?- ccas(permutation, 20, Pattern, Count).

:- encoding(utf8).
:- style_check(-singleton).
:- style_check(-discontiguous).
:- dynamic((rel/2, concept/2, title/2, mined/4, pattern/2, production/6)).

position(Number, P) :- instance(Number, Game, Move, Turn, Rights, Values),
    once(position_of(instance(Number, Game, Move, Turn, Rights, Values), P)).

listed(Key, Attributes) :- rel(Key, Attributes).

advice(Advice, P) :- production(_, _, _, Advice, _, P).
"""


def export_prolog(
    positions: Positions,
    path: PathLike,
    *,
    concepts: Concepts | None = None,
    lists: RelevanceLists | None = None,
    rules: Rules | None = None,
    min_support: float | str = DEFAULT_SUPPORT,
) -> None:
    """The lists are those of ``concepts`` unless given. Only ``rules`` needs SWI-Prolog to be installed."""
    lists = lists or (concepts.lists if concepts else RelevanceLists([]))
    sections = {
        "Relevance lists": "".join(f"{one}\n" for one in lists),
        "Nilpatterns": nilpatterns(positions, min_support=min_support).to_prolog(),
        "Mined concepts, with mined(Id, Pattern, Count, Support)": "".join(
            f"mined({one.id}, {atom(str(one))}, {count}, {count / concepts.positions:.6f}).\n"
            f"title({one.id}, {atom(one.name)}).\nconcept({one.id}, P) :- {pattern_goal(one)}.\n"
            for one, count in zip(concepts.patterns, concepts.counts.tolist(), strict=True)
        )
        if concepts
        else "",
        "Named concepts and production rules": _vetted_clauses(rules) if rules else "",
        "The vocabulary": (PROLOG_FILES / "vocabulary.pl").read_text(encoding="utf-8"),
        "The reference miner": (PROLOG_FILES / "ccas.pl").read_text(encoding="utf-8"),
    }
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write(_HEADING)
        file.writelines(f"\n% ==== {title}\n\n{text}" for title, text in sections.items() if text)
        file.write(
            "\n% ==== instance(Number, Game, Move, SideToMove, CastlingRights, ValuesOfAttributes)\n\n"
        )
        for start in range(0, len(positions), 10_000):
            file.writelines(
                f"{term}.\n" for term in instance_terms(positions[start : start + 10_000], first=start)
            )


def _vetted_clauses(rules: Rules) -> str:
    """The clauses as they were checked, never the files' own text."""
    kinds = [source.kind for source in rules.program.sources]
    return "".join(
        text
        for place, text in rules.program.ask("listing")
        if not (place and kinds[place[0]] == "mined") and not text.startswith("rel(")
    )
