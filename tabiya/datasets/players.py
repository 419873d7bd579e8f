"""Whom a name means: the spellings of one person are joined, and namesakes are kept apart."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from tabiya.datasets.names import initials_of, name_words, transliterated
from tabiya.errors import InputError, clipped

NEARLY_ALL = 0.95  # of the games that match a name: the person who has this share is the one meant
MOST_LISTED = 8  # people, in a message
_TITLES = frozenset(["gm", "im", "fm", "cm", "wgm", "wim", "wfm", "wcm", "dr"])


@dataclass(frozen=True)
class _Name:
    words: tuple[str, ...]  # without titles, remarks in brackets, or a program's version
    surname: frozenset[str]  # empty unless a comma marks it
    initials: frozenset[str]

    @classmethod
    def parse(cls, text: str) -> "_Name":
        text = re.sub(r"\(.*?\)|(?<=\S)\s+[^\s,]*\d.*", "", text).strip() or text
        text = re.sub(r",\s*([A-Z])([A-Z])$", r",\1 \2", text) if not text.isupper() else text
        if re.search(r"[ ,]", text):  # a user name keeps its hyphens
            text = text.replace("-", " ")
        words = [word for word in name_words(text) if word not in _TITLES] or name_words(text)
        surname = name_words(text.partition(",")[0]) if "," in text else []
        return cls(tuple(words), frozenset(surname), frozenset(initials_of(text)))

    @property
    def is_full(self) -> bool:
        return sum(word not in self.initials for word in self.words) > 1

    def may_be(self, other: "_Name") -> bool:
        """Whether they share a word, and their other words agree as far as both go."""
        shared = {word for word in self.words if word in other.words and len(word) > 1}
        if not shared or any(name.surname and name.surname.isdisjoint(shared) for name in (self, other)):
            return self.words == other.words
        if self.surname and other.surname:  # the second part of a double surname is often left out
            shared |= self.surname | other.surname
        mine, theirs = ([word for word in name.words if word not in shared] for name in (self, other))
        return all(
            transliterated(a) == transliterated(b)
            or (a in self.initials and b.startswith(a))
            or (b in other.initials and a.startswith(b))
            for a, b in zip(mine, theirs, strict=False)
        )


@dataclass
class Person:
    """One person's games under each spelling of the name, the fullest spelling first."""

    games_by_name: dict[str, int]

    @property
    def games(self) -> int:
        return sum(self.games_by_name.values())

    def __str__(self) -> str:
        name = max(self.games_by_name, key=lambda name: (_Name.parse(name).is_full, self.games_by_name[name]))
        return f'"{clipped(name)}" ({self.games:,} game{"s" * (self.games != 1)})'


def people(games_by_name: Mapping[str, int]) -> list[Person]:
    """The people behind these names, the one with most games first.

    An abbreviation that fits several of them goes to the one with most games.
    """
    names = {text: _Name.parse(text) for text in games_by_name}

    def fullness(text: str) -> tuple[int, int, str]:
        letters = sum(map(len, names[text].words))
        return -letters, -games_by_name[text], text

    found: list[Person] = []
    for text in sorted(names, key=fullness):
        fitting = (
            person
            for person in found
            if all(names[text].may_be(names[known]) for known in person.games_by_name)
        )
        if person := max(fitting, key=lambda person: person.games, default=None):
            person.games_by_name[text] = games_by_name[text]
        else:
            found.append(Person({text: games_by_name[text]}))
    return sorted(found, key=lambda person: -person.games)


def person_meant(name: str, games_by_name: Mapping[str, int]) -> tuple[Person | None, list[Person]]:
    """Whom ``name`` means among the names that it matches, if that is clear, and the other people.

    It is clear for the only person whose name can be written so, and for one who has nearly all the games
    of those who have it as their surname.
    """
    everyone, sought = people(games_by_name), _Name.parse(name)
    spelt = [[_Name.parse(text) for text in person.games_by_name] for person in everyone]
    likely = [
        person
        for person, names in zip(everyone, spelt, strict=True)
        if any(map(sought.may_be, names)) and not any(_is_given_name(sought, known) for known in names)
    ] or everyone
    if not likely or likely[0].games < NEARLY_ALL * sum(person.games for person in likely):
        return None, everyone
    return likely[0], [person for person in everyone if person is not likely[0]]


def _is_given_name(sought: _Name, known: _Name) -> bool:
    return bool(known.surname) and known.surname.isdisjoint(sought.words)


def listed(found: list[Person]) -> str:
    """The first few people, for a message."""
    more = f", and {len(found) - MOST_LISTED:,} more" if len(found) > MOST_LISTED else ""
    return ", ".join(map(str, found[:MOST_LISTED])) + more


@dataclass
class Namesakes:
    """The games under each name that matches ``name``, counted as they are read."""

    name: str
    games_by_name: Counter[str] = field(default_factory=Counter)
    _taken: frozenset[str] = frozenset()

    def spellings(self) -> frozenset[str]:
        """The names of the person meant. Raises ``InputError`` if several may be meant."""
        meant, _ = person_meant(self.name, self.games_by_name)
        if self.games_by_name and not (meant and self._taken <= meant.games_by_name.keys()):
            raise InputError(
                f"'{clipped(self.name)}' matches several players: {listed(people(self.games_by_name))}. "
                "Give one of these names as `player`, or `pool_players` to take them all as one."
            )
        self._taken = frozenset(meant.games_by_name if meant else ())
        return self._taken

    def remark(self) -> str | None:
        """A sentence on who was left out, if anyone was."""
        meant, others = person_meant(self.name, self.games_by_name)
        return f"Took {meant} for '{clipped(self.name)}', and not {listed(others)}." if others else None
