"""From the name of an opening to its ECO codes."""

import difflib
import re
import unicodedata
from itertools import groupby

from tabiya.errors import InputError
from tabiya.structures.openings import opening_of

_CODES = [f"{letter}{number:02}" for letter in "ABCDE" for number in range(100)]
# Names that take in several of those of `opening_of`.
_FAMILIES = {
    "Benoni": "A43-A44,A56-A79",
    "Caro-Kann": "B10-B19",
    "Dutch": "A80-A99",
    "English Opening": "A10-A39",
    "French": "C00-C19",
    "King's Indian": "E60-E99",
    "Queen's Gambit": "D06-D69",
    "Ruy Lopez": "C60-C99",
    "Sicilian": "B20-B99",
    "Spanish": "C60-C99",
}


def _ranges_by_name() -> dict[str, str]:
    ranges: dict[str, list[str]] = {}
    for name, group in groupby(_CODES, opening_of):
        codes = list(group)
        ranges.setdefault(str(name), []).append("-".join(dict.fromkeys([codes[0], codes[-1]])))
    return dict(sorted(({name: ",".join(spans) for name, spans in ranges.items()} | _FAMILIES).items()))


OPENINGS = _ranges_by_name()


def _words(name: str) -> set[str]:
    plain = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return set(re.findall(r"\w+", plain)) - {"the", "defence", "defense", "opening", "variation"}


def opening_called(text: str) -> tuple[str | None, str]:
    """The name and codes that some text means: "najdorf", or "B90-B99", which has no name.

    Of several names with those words, it takes the shortest. Raises ``InputError`` if there is none.
    """
    if re.fullmatch(r"(?:[A-Ea-e]\d{0,2}(?![A-Za-z])|[\d\s,–-])+", text):
        return None, text.upper()
    wanted = _words(text)
    if names := [name for name in OPENINGS if wanted and wanted <= _words(name)]:
        name = min(names, key=lambda name: len(_words(name)))
        return name, OPENINGS[name]
    near = difflib.get_close_matches(text.title(), OPENINGS, n=1)
    hint = (
        f"Did you mean {near[0]}?" if near else "Pick one from the list, or give ECO codes such as C00-C19."
    )
    raise InputError(f"no opening is named '{text[:40]}'. {hint}")
