"""Two edits of one list file or rule file, put together."""

from difflib import SequenceMatcher


def merged(base: str, theirs: str, mine: str) -> str:
    """The text with both edits of ``base``. Where both changed the same clause, it is there in both forms.

    A clause or comment goes only if one side took it out, so nothing that either side wrote is lost.
    """
    old = _pieces(base)
    (their_kept, their_new), (my_kept, my_new) = (_edits(old, _pieces(text)) for text in (theirs, mine))
    pieces = []
    for place in range(len(old) + 1):
        pieces += _both(their_new.get(place, []), my_new.get(place, []))
        if place in their_kept and place in my_kept:
            pieces.append(old[place])
    return "".join(pieces)


def _pieces(text: str) -> list[str]:
    """The lines, with those of one clause joined, so that no clause is cut into another."""
    pieces, is_open = list[str](), False
    for line in text.removesuffix("\n").split("\n") if text else ():
        pieces.append(f"{pieces.pop() if is_open else ''}{line}\n")
        if code := line.partition("%")[0].strip():
            is_open = not (code.endswith((".", "*/")) or line.rstrip().endswith("."))
    return pieces


def _edits(old: list[str], new: list[str]) -> tuple[set[int], dict[int, list[str]]]:
    """The places of the old pieces that stay, and the new pieces by the place that they go before."""
    kept, added = set[int](), {}
    for change, start, end, new_start, new_end in SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if change == "equal":
            kept.update(range(start, end))
        else:
            added[start] = new[new_start:new_end]
    return kept, added


def _both(one: list[str], other: list[str]) -> list[str]:
    """The pieces of each in their order, and those that they share only once."""
    changes = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    return [
        piece
        for change, start, end, other_start, other_end in changes
        for piece in one[start:end] + ([] if change == "equal" else other[other_start:other_end])
    ]
