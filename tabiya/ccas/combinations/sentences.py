"""Combinations in English: in general, or naming the real pieces of one game."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import chess

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.notation import PHRASES, Fact, kind_of, parse, place_text, roles_of

# Facts that read better together, in the notation, with their words. The words are told at the last step.
# Here a role stands for any piece, of either side.
_IDIOMS = [
    ("given y guards z; X takes y", "{X} takes {y} that guards {z}"),
    ("given y guards z; X blocks y, y does not guard z", "{X} cuts off {y} from {z} that it guards"),
    ("given X guards Z; X moves, X does not guard Z", "{X} is drawn away from {Z} that it guards"),
    ("given X outweighs y; X takes y, X is not safe; z takes X", "{X} is given up for {y}, and {z} takes it"),
    ("X takes nothing, X is not safe; z takes X", "{X} is offered for nothing, and {z} takes it"),
    ("given y captures, X attacks y; any move; any move; X takes y", "only then {X} takes back {y}"),
    ("given X attacks y; any move; any move; X takes y", "only then {X} takes {y}"),
    ("X takes y, X crosses y", "{X} takes {y}, through the square that it came from"),
    ("X takes y, X crosses z", "{X} takes {y}, which stood behind {z}"),
    ("X crosses z", "{X} uses the line that {z} has cleared"),
    ("X pins y, y shields z", "{X} pins {y} to {z}"),
    ("X uncovers Y, Y checks, X checks, k is mated", "{X} and {Y} mate with a double check"),
    ("X uncovers Y, Y checks, X checks", "{X} gives check, and uncovers another by {Y}"),
    ("X uncovers Y, Y checks", "{X} uncovers a check by {Y}"),
    ("X uncovers Y", "{X} uncovers an attack by {Y}"),
    ("X threatens y, X threatens z", "{X} attacks both {y} and {z}"),
    (
        "X checks, k is mated, X touches k, X shares a diagonal with k",
        "{X} mates {k} from the next square on a diagonal",
    ),
    ("X checks, k is mated, X touches k", "{X} mates {k} from the next square"),
    ("X checks, k is mated, X shares a rank with k", "{X} mates {k} along the rank"),
    ("X checks, k is mated, X shares a file with k", "{X} mates {k} along the file"),
    ("X checks, k is mated, X shares a diagonal with k", "{X} mates {k} along a diagonal"),
    ("X checks, k is mated", "{X} mates {k}"),
    ("X covers k, X guards Y", "{X} guards {Y}"),
    ("X covers k, X faces Y", "{X} takes away flight squares, from the other side of the king"),
    ("X covers k, X does not face Y", "{X} takes away flight squares, from the same side of the king"),
    ("X covers k", "{X} takes away a flight square"),
    ("X confines k", "the king's own pieces fill the squares that {X} does not attack"),
    ("X shares a rank with k", "{X} is on the rank of {k}"),
    ("X shares a file with k", "{X} is on the file of {k}"),
    ("X shares a diagonal with k", "{X} is on a diagonal of {k}"),
    ("X touches k", "{X} stands next to {k}"),
    ("X does not touch k", "{X} stands at a distance from {k}"),
    ("X outweighs y", "{X} is worth more than {y}"),
    ("X checks", "{X} gives check"),
    ("X takes nothing", "{X} moves without a capture"),
]
IDIOMS = [(parse(text).facts, words) for text, words in _IDIOMS]
# A noun for a role of no fixed kind: the first of these parts that it plays, as subject or as object.
_NOUNS = [
    (verbs.IS_MATED, "subject", "king"),
    (verbs.PROMOTES, "subject", "pawn"),
    (verbs.GUARDS, "subject", "guard"),
    (verbs.UNCOVERS, "object", "line piece"),
    (verbs.SHIELDS, "object", "dearer piece"),
]
_ORDINALS = ["", "second ", "third ", "fourth ", "fifth ", *["further "] * 5]


def _bindings(
    idiom: Sequence[Fact], facts: Sequence[Fact], cast: dict[str, str], shift: int | None
) -> Iterator[tuple[dict[str, str], list[Fact]]]:
    """Each way in which these facts have those of an idiom, at any step."""
    if not idiom:
        yield cast, []
        return
    wanted = idiom[0]
    for fact in facts:
        if (fact.verb, fact.denied) != (wanted.verb, wanted.denied) or shift not in (
            None,
            fact.step - wanted.step,
        ):
            continue
        pairs = dict(zip(wanted.roles, fact.roles, strict=True))
        wider = cast | pairs
        if all(cast.get(role, own) == own for role, own in pairs.items()) and len(set(wider.values())) == len(
            wider
        ):
            for found, used in _bindings(idiom[1:], facts, wider, fact.step - wanted.step):
                yield found, [fact, *used]


def _clauses(facts: Sequence[Fact], side: str) -> list[tuple[int, str]]:
    """The step and words of each clause, in order. The words have a role in braces for each piece."""
    left, clauses = list(facts), []
    for idiom, words in IDIOMS:
        while found := next(_bindings(idiom, left, {}, None), None):
            cast, used = found
            left = [fact for fact in left if fact not in used]
            last = [fact for fact in used if fact.step == used[-1].step]
            step = last[0].step - (last[0].verb == verbs.TAKES and words.endswith("takes it"))
            place = min(facts.index(fact) for fact in last)
            clauses.append((step, place, words.format(**{role: f"{{{own}}}" for role, own in cast.items()})))
    for fact in left:
        subject = f"{{{fact.subject}}}"
        if fact.verb == verbs.IS_ON:
            words = (
                f"{subject} is {'not ' * fact.denied}{place_text(fact.argument, side).replace('|', ' or ')}"
            )
        elif fact.verb == verbs.UNPROVOKED:
            words = "the move answers a threat" if fact.denied else "the opponent was under no pressure"
        elif fact.verb == verbs.FORCED:
            if any(other.step == fact.step and 0 < other.verb < verbs.CHECKS for other in facts):
                continue
            words = "the reply is not forced" if fact.denied else "the opponent must answer"
        elif (fact.verb == verbs.IS_PAWN and fact.denied) or (fact.verb == verbs.MOVES and not fact.denied and _is_told(fact, facts)):  # the noun says so
            continue
        else:
            words = f"{subject} {PHRASES[fact.verb][fact.denied].format(f'{{{fact.object}}}')}"
            if fact.verb == verbs.MOVES and Fact(fact.step, verbs.FORCED) in facts:
                words = f"{subject} has to move"
        clauses.append((fact.step, facts.index(fact), words))
    return [(step, words) for step, _, words in sorted(clauses)]


def _is_told(move: Fact, facts: Sequence[Fact]) -> bool:
    """Whether another fact tells what the piece does with its move."""
    return any(
        other != move
        and other[0] == move.step
        and other.subject == move.subject
        and other.verb not in (verbs.IS_ON, verbs.IS_PAWN)
        for other in facts
    )


def _joined(clauses: Sequence[str]) -> str:
    """Clauses as one sentence, in which a subject that comes again is left out."""
    parts = []
    for subject, group in groupby(clauses, key=lambda words: words.partition(" ")[0]):
        first, *others = group
        if subject.startswith("{"):
            parts.append(" and ".join([first, *(words.removeprefix(f"{subject} ") for words in others)]))
        else:
            parts += [first, *others]
    return ", and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]


class _Mentions(dict[str, str]):
    """The words for each role, which are shorter once it has been named."""

    def __init__(self, first: Mapping[str, str], again: Mapping[str, str]) -> None:
        super().__init__(first)
        self.again = again

    def __getitem__(self, role: str) -> str:
        words, self[role] = super().__getitem__(role), self.again[role]
        return words


def told(
    facts: Sequence[Fact],
    side: str,
    first: Mapping[str, str],
    again: Mapping[str, str],
    opening: Callable[[int], str],
) -> str:
    """A sentence for each step that has something to tell. ``opening`` gives the words that begin it."""
    mentions, sentences = _Mentions(first, again), []
    for step, group in groupby(_clauses(facts, side), key=lambda clause: clause[0]):
        words = _joined([words for _, words in group]).format_map(mentions)
        start = opening(step)
        sentences.append(f"{start}{words}." if start else f"{words[0].upper()}{words[1:]}.")
    return " ".join(sentences)


def _noun(role: str, facts: Sequence[Fact]) -> str:
    if kind := kind_of(role):
        return chess.piece_name(kind)
    for verb, part, noun in _NOUNS:
        if any(fact.verb == verb and getattr(fact, part) == role for fact in facts):
            return noun
    is_no_pawn = any(fact.verb == verbs.IS_PAWN and fact.denied and fact.subject == role for fact in facts)
    return "piece" if is_no_pawn or role.isupper() else "piece or pawn" if _is_taken(role, facts) else "piece"


def _is_taken(role: str, facts: Sequence[Fact]) -> bool:
    return any(fact.verb == verbs.TAKES and fact.object == role for fact in facts)


def general_sentence(facts: Sequence[Fact], length: int, outcome: str, side: str) -> str:
    """What is true of every line that has the combination."""
    spoken = " ".join(words for _, words in _clauses(facts, side))
    nouns: dict[str, str] = {}
    for role in sorted(roles_of(facts), key=lambda role: spoken.find(f"{{{role}}}") % (len(spoken) + 1)):
        noun = _noun(role, facts)
        nouns[role] = (
            f"enemy {noun}" if role.islower() and noun not in ("king", "guard", "dearer piece") else noun
        )
    first, again = {}, {}
    for role, noun in nouns.items():
        alike = [other for other, its in nouns.items() if its == noun]
        ordinal = _ORDINALS[alike.index(role)]
        again[role] = f"the {ordinal or 'first ' * (len(alike) > 1)}{noun}"
        article = "the" if noun == "king" else "an" if (ordinal or noun).startswith("e") else "a"
        first[role] = f"{article} {ordinal}{noun}"
    text = told(facts, side, first, again, lambda step: "")
    is_mate = any(fact.verb == verbs.IS_MATED and not fact.denied for fact in facts)
    return f"{text} It wins material or mates." if outcome and not is_mate else text
