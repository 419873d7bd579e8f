"""Two edits of one list file or rule file, put together."""

from difflib import SequenceMatcher


def merged(base: str, theirs: str, mine: str) -> str:
    """The text with both edits of ``base``. Where both changed the same clause, it is there in both forms.

    A clause or comment goes only if one side took it out, so nothing that either side wrote is lost.
    """
    old, first, second = map(_pieces, (base, theirs, mine))
    in_first, in_second = _places(old, first), _places(old, second)
    shared = [(place, in_first[place], in_second[place]) for place in in_first if place in in_second]
    old_in_first, old_in_second = set(in_first.values()), set(in_second.values())
    pieces, at_first, at_second = [], 0, 0
    for to_old, to_first, to_second in [*shared, (len(old), len(first), len(second))]:
        one = [first[place] for place in range(at_first, to_first) if place not in old_in_first]
        other = [second[place] for place in range(at_second, to_second) if place not in old_in_second]
        pieces += _both(one, other) + old[to_old : to_old + 1]
        at_first, at_second = to_first + 1, to_second + 1
    return "".join(pieces)


def _pieces(text: str) -> list[str]:
    """The lines, with those of one clause joined, so that no clause is cut into another."""
    pieces, is_open = list[str](), False
    for line in text.removesuffix("\n").split("\n") if text else ():
        pieces.append(f"{pieces.pop() if is_open else ''}{line}\n")
        if code := line.partition("%")[0].strip():
            is_open = not (code.endswith((".", "*/")) or line.rstrip().endswith("."))
    return pieces


def _places(old: list[str], new: list[str]) -> dict[int, int]:
    """For each old piece that is still there, its new place."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {start + step: place + step for start, place, size in blocks for step in range(size)}


def _both(one: list[str], other: list[str]) -> list[str]:
    """The pieces of each in their order, and those that they share only once."""
    changes = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    return [
        piece
        for change, start, end, other_start, other_end in changes
        for piece in one[start:end] + ([] if change == "equal" else other[other_start:other_end])
    ]
