"""Whom a clause is about: White, Black, both sides, either or neither, as it or an earlier clause says."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from lark import Tree

from tabiya.concepts.compounds import Conjunction
from tabiya.concepts.protocol import Concept
from tabiya.errors import InputError
from tabiya.questions.claims import all_of, any_of, denial
from tabiya.questions.counts import SIDES
from tabiya.questions.grammar.clauses import is_fragment
from tabiya.questions.grammar.syntax import tokens

_SEVERAL = ("BOTH_SIDES", "BOTH", "NEITHER_SIDE", "EITHER_SIDE")


@dataclass(kw_only=True)
class SubjectReader:
    """It remembers the subject that a line last named."""

    subject: str = ""  # "w", "b", one of ``_SEVERAL``, or nothing
    verb: str = ""  # "HAS" or "THERE", if the last clause with a subject had one

    def _begin(self, clause: Tree) -> None:
        """Forget what does not carry over to this clause."""
        if self.subject in _SEVERAL and clause.data in ("notation", "absent"):
            self.subject = ""
        if self.subject in ("NEITHER_SIDE", "EITHER_SIDE"):
            self.subject = ""
        if not is_fragment(clause):
            self.verb = next((token.type for token in tokens(clause, "THERE", "HAS")), "")

    def _take_subject(self, tree: Tree, colour: str = "") -> bool:
        """Note whom a clause names. False if it leaves that to the clauses before it."""
        named = {token[0] for token in tokens(tree, "COLOUR")} | {
            token.type for token in tokens(tree, *_SEVERAL)
        }
        named |= {colour, "b" if tokens(tree, "DOTS") else ""}
        named.discard("")
        if named == {"BOTH", colour}:
            raise InputError("ask about one side's pieces at a time, as in 'both white rooks'.")
        if len(named) > 1:
            raise InputError("that names two sides for one piece. Ask about each in a clause of its own.")
        if named or tokens(tree, "THERE"):
            self.subject = next(iter(named), "")
        return bool(named)

    def _for_subject(self, tree: Tree, claim: Callable[[str], Concept], default: str = "") -> Concept:
        """The claim for the side, or sides, that the line speaks of; denied if the clause has a "not"."""

        def said(sides: str) -> Concept:
            if not tokens(tree, "NOT"):
                return claim(sides)
            if isinstance(denied := claim(sides), Conjunction) and tree.data != "surplus":
                raise InputError("'not' before several things can mean two things. Ask without it.")
            return denial(denied)

        if self.subject == "NEITHER_SIDE":
            return all_of(denial(said(side)) for side in SIDES)
        if self.subject in _SEVERAL:
            return (any_of if self.subject == "EITHER_SIDE" else all_of)(map(said, SIDES))
        return said(self.subject or default)

    def _for_both(self, tree: Tree, claim: Callable[[str], Concept]) -> Concept:
        """For "the queens", which leaves the line's subject as it was."""
        return replace(self, subject="BOTH_SIDES")._for_subject(tree, claim)

    def _take_leader(self, tree: Tree) -> None:
        """Note the subject of a comparison, which may also name the other side."""
        colours = [token[0] for token in tokens(tree, "COLOUR")]
        if tokens(tree, "THAN", "AS") and (len(colours) < 2 or colours[0] == colours[1]):
            raise InputError("compare one side with the other: 'White has more pawns than Black'.")
        self._take_subject(Tree(tree.data, tree.children[:1]))
