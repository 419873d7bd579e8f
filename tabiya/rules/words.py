"""Words that were written as if ``Side`` were White, as they read for Black."""

import re

_SIDE = re.compile(r"\b(?:Side|Colou?r)\b")
_CLAUSE = re.compile(r"""(?:"[^"]*"|'[^']*'|%[^\n]*|[^.]|\.(?!\s|$))*""")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'|%[^\n]*""")
# A goal such as `piece(P, Side, knight, d5)` names the same square for both colours.
_FIXED = re.compile(r"\(\s*P\s*,([^()\[\]]*)\)")
_MOVE = re.compile(r"(?:\.\.\.|…)?(?<![^\W_])[KQRBN]?[a-h]?(?:x?[a-h][1-8])+(?:=?[QRBN])?(?![^\W_])")
_WORD = re.compile(r"\b(?:white|black|(?:light|dark)(?=[- ](?:square|bishop)))\b", re.IGNORECASE)
_OPPOSITES = {"white": "black", "black": "white", "light": "dark", "dark": "light"}


def clause_at(text: str, offset: int) -> str:
    """The code of the clause that begins there, without its comments and quoted text."""
    found = _CLAUSE.match(text, offset)
    return _QUOTED.sub("''", found[0]) if found else ""


def is_for_both_sides(clause: str) -> bool:
    """Whether the clause's head has a variable for the colour."""
    return bool(_SIDE.search(clause.partition(":-")[0]))


def for_black(words: str, clause: str) -> str:
    """The words with their squares, colours and shades mirrored: "d4-d5" becomes "d5-d4".

    A square that the ``clause`` names for both colours alike stays as it is.
    """
    fixed = set(re.findall(r"\b[a-h][1-8]\b", " ".join(_FIXED.findall(clause))))

    def square(found: re.Match[str]) -> str:
        return found[0] if found[0] in fixed else f"{found[0][0]}{9 - int(found[0][1])}"

    def move(found: re.Match[str]) -> str:
        return re.sub("[a-h][1-8]", square, found[0].lstrip(".…"))  # Black's "...b5" becomes White's "b4"

    def opposite(found: re.Match[str]) -> str:
        word = _OPPOSITES[found[0].lower()]
        return word.capitalize() if found[0][0].isupper() else word

    return _WORD.sub(opposite, _MOVE.sub(move, words))
