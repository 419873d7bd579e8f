"""Matching names and tags by whole words, whatever their case and accents."""

import re
import unicodedata

_NAME_WORD = re.compile(r"[\w-]+")
# Letters that Unicode does not build from a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"}
)


def _folded(text: str) -> str:
    plain = text.casefold()
    if plain.isascii():
        return plain
    letters = unicodedata.normalize("NFKD", plain)
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(
        _PLAIN_LETTERS
    )


def name_words(name: str) -> list[str]:
    """The words of a player's name, without case or accents."""
    return _NAME_WORD.findall(_folded(name))


class PlayerName:
    """A name to look for. Whole words must match, so Tal is not Vitaly and Wang Yue is not Wang Yu.

    Beside a whole word, an initial stands for a word on either side: one letter, or two before a full stop
    or straight after a comma, as in "Nakamura,Hi". A hyphen and a space are alike.
    """

    def __init__(self, name: str) -> None:
        self._words, self._initials = name_words(name), _initials(name)

    def matches(self, name: str) -> bool:
        words = name_words(name)
        spaced = f" {' '.join(words)} ".replace("-", " ")
        missing = [word for word in self._words if f" {word.replace('-', ' ')} " not in spaced]
        if len(missing) == len(self._words):
            return False
        sought = " ".join(self._words).replace("-", " ").split()
        spare = [word for word in spaced.split() if word not in sought]
        initials = tuple(_initials(name).intersection(spare))
        return all(
            word.startswith(initials)
            or (word in self._initials and any(other.startswith(word) for other in spare))
            for word in missing
        )


def _initials(name: str) -> set[str]:
    return set(re.findall(r"\b(?:\w\b|\w\w(?=\.))|(?<=,)\w\w(?![\w-])", _folded(name)))


def tag_words(text: str) -> str:
    """A value's words, each between spaces: one text is ``in`` another only as a run of whole words."""
    words = re.findall(r"[^\W_]+", _folded(text)) or text.split()
    return f" {' '.join(words)} "
