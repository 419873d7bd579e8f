"""Matching names and tags by whole words, whatever their case and accents."""

import re
import unicodedata

_NAME_WORD = re.compile(r"(?:[\w-]|(?<=\d)\.(?=\d))+")  # a version such as 15.1 is one word
# Letters that Unicode does not build from a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"}
)
_ALIKE = str.maketrans("yjw", "iiv")
_TITLES = frozenset(["gm", "im", "fm", "cm", "wgm", "wim", "wfm", "wcm", "dr"])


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
    """A player's name, to compare with others. Tal is not Vitaly, and Wang Yue is not Wang Yu.

    An initial is one letter, or up to three before a full stop or straight after a comma, as in
    "Nakamura,Hi". Gary is Garry and Mihail is Mikhail, and a hyphen and a space are alike.
    """

    def __init__(self, text: str) -> None:
        self._written = _whole_words(text)
        text = re.sub(r"\(.*?\)", "", text).strip() or text
        numbered = re.fullmatch(r"(.+[ ,][^\W\d]+)([1-9])", text)
        text, self.number = numbered.groups() if numbered else (text, "")  # databases number namesakes
        self.plain = re.sub(r"(?<=\S)\s+[^\s,]*\d.*", "", text)  # without a program's version
        self._has_version, text = self.plain != text, self.plain
        if "," in text and not text.isupper():  # a federation is dropped, and joined initials are parted
            text = re.sub(r"(,\s*\S+) [A-Z]{3}$", r"\1", text)
            text = re.sub(r"(,\s*[A-Z][a-z]*)([A-Z])$", r"\1 \2", text)
        if re.search(r"[ ,]", text):  # a user name keeps its hyphens
            text = text.replace("-", " ")
        self.words = _without_titles(text)
        self.surname = _without_titles(text.partition(",")[0]) if "," in text else []  # if a comma marks it
        self.initials = initials_of(text)
        self.is_full = sum(word not in self.initials for word in self.words) > 1
        self.letters = len("".join(self.words))
        self._clues = [word.split("-")[0] for word in self.words if len(word) > 1] or self.words
        self.key = (*sorted(map(transliterated, self.words)), self.number)  # the same for one name

    def matches(self, text: str) -> bool:
        """Whether a name as written has all these words, or is a longer or shorter form of this name."""
        letters = folded(text)
        if not any(word in letters for word in self._clues):
            return False
        other = PlayerName(text)
        if self.number not in ("", other.number):
            return False
        whole = f" {' '.join(other._written + other.words)} "
        if all(f" {word} " in whole for word in self._written):
            return True
        return not self._has_version and len(other.words) > max(len(other.surname), 1) and self.may_be(other)

    def bears_on(self, text: str) -> bool:
        """Whether a name as written matches, or may be that of a namesake."""
        sought = [word for word in self.surname or self.words if len(word) > 1]
        surname = folded(text.partition(",")[0])
        may_share = any(word in surname for word in sought)
        return (may_share and not set(sought).isdisjoint(PlayerName(text).words)) or self.matches(text)

    def may_be(self, other: "PlayerName") -> bool:
        """Whether they share a surname, and their other words agree as far as both go."""
        shared = {word for word in self.words if word in other.words and len(word) > 1}
        if not shared or any(name.surname and name.surname[0] not in shared for name in (self, other)):
            return self.words == other.words
        if self.surname and other.surname:  # the second part of a double surname is often left out
            if any(a != b for a, b in zip(self.surname, other.surname, strict=False)):
                return False
            mine, theirs = (name.words[len(name.surname) :] for name in (self, other))
        else:
            mine, theirs = ([word for word in name.words if word not in shared] for name in (self, other))
        return all(
            transliterated(a) == transliterated(b)
            or (a in self.initials and b.startswith(a))
            or (b in other.initials and a.startswith(b))
            for a, b in zip(mine, theirs, strict=False)
        )


def _whole_words(name: str) -> list[str]:
    """With hyphens and versions parted by spaces, so that Stockfish 15 is found in Stockfish 15.1."""
    return [word.replace("-", " ").replace(".", " .") for word in name_words(name)]


def _without_titles(name: str) -> list[str]:
    return [word for word in name_words(name) if word not in _TITLES] or name_words(name)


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
