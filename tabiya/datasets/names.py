"""Matching names and tags by whole words, whatever their case and accents."""

import re
import unicodedata

_NAME_WORD = re.compile(r"(?:[\w-]|(?<=\d)\.(?=\d))+")  # a version such as 15.1 is one word
# Letters that Unicode does not build from a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"}
)
_ALIKE = str.maketrans("yjw", "iiv")


def folded(text: str) -> str:
    """The text without case or accents."""
    plain = text.casefold()
    if plain.isascii():
        return plain
    letters = unicodedata.normalize("NFKD", plain)
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(
        _PLAIN_LETTERS
    )


def name_words(name: str) -> list[str]:
    """The words of a player's name, without case or accents."""
    return _NAME_WORD.findall(folded(name))


class PlayerName:
    """A name to look for. Whole words must match, so Tal is not Vitaly and Wang Yue is not Wang Yu.

    Beside a whole word, an initial stands for a word on either side: one letter, or up to three before a full
    stop or straight after a comma, as in "Nakamura,Hi". There, too, Gary is Garry and Mihail is Mikhail. A
    hyphen and a space are alike, and a name as written may lack the middle name.
    """

    def __init__(self, name: str) -> None:
        self._words, self._initials = name_words(name), initials_of(name)
        surname, _, given = name.partition(",")
        first, *middle = given.split() or [""]
        self._without_middle = PlayerName(f"{surname}, {first}") if middle else None

    def matches(self, name: str) -> bool:
        words, shorter = name_words(name), self._without_middle
        if shorter and len(words) == len(shorter._words) and shorter.matches(name):
            return True
        spaced = f" {' '.join(words)} ".replace("-", " ")
        whole = spaced.replace(".", " .")  # Stockfish 15 is also 15.1
        missing = [
            word for word in self._words if f" {word.replace('-', ' ').replace('.', ' .')} " not in whole
        ]
        if len(missing) == len(self._words):
            return False
        sought = " ".join(self._words).replace("-", " ").split()
        spare = [word for word in spaced.split() if word not in sought]
        initials = tuple(initials_of(name).intersection(spare))
        return all(
            word.startswith(initials)
            or transliterated(word) in map(transliterated, spare)
            or (word in self._initials and any(other.startswith(word) for other in spare))
            for word in missing
        )


def initials_of(name: str) -> set[str]:
    """The words of a name that may be abbreviations."""
    return set(re.findall(r"\b(?:[^\W\d]\b|[^\W\d]{2,3}(?=\.))|(?<=,)\w{2,3}(?![\w-])", folded(name)))


def transliterated(word: str) -> str:
    """One form for the usual Latin spellings of a given name, such as Aleksei and Alexey."""
    if len(word) < 4:
        return word
    plain = word.replace("kh", "h").replace("x", "ks").replace("ct", "kt").translate(_ALIKE)
    return re.sub(r"([a-z])\1+", r"\1", plain)


def tag_words(text: str) -> str:
    """A value's words, each between spaces: one text is ``in`` another only as a run of whole words."""
    words = re.findall(r"[^\W_]+", folded(text)) or text.split()
    return f" {' '.join(words)} "
