"""Whom a name means: the spellings of one person are joined, and namesakes are kept apart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from tabiya.datasets.names import PlayerName
from tabiya.errors import InputError, clipped

NEARLY_ALL = 0.95  # of the games that match a name: the person who has this share is the one meant
MOST_LISTED = 8  # people, in a message

Person = dict[str, PlayerName]  # by spelling, the fullest first


@lru_cache(maxsize=4)
def people(spellings: frozenset[str]) -> list[Person]:
    """The people behind these names.

    An abbreviation that fits several of them stands apart, unless only one of those has a full name.
    """
    names = {text: PlayerName(text) for text in spellings}
    alike: dict[tuple[str, ...], Person] = {}
    for text in sorted(names, key=lambda text: (-names[text].letters, text)):
        alike.setdefault(names[text].key, {})[text] = names[text]
    found: list[Person] = []
    for forms in alike.values():
        fitting = [person for person in found if all(_fits(name, person) for name in forms.values())]
        fitting = [person for person in fitting if any(name.is_full for name in person.values())] or fitting
        if len(fitting) == 1:
            fitting[0].update(forms)
        else:
            found.append(forms)
    return found


def _fits(name: PlayerName, person: Person) -> bool:
    return all(name.number == known.number and name.may_be(known) for known in person.values())


def _quoted(spellings: Iterable[str]) -> str:
    """The first of them."""
    return f'"{clipped(next(iter(spellings)))}"'


@dataclass
class Namesakes:
    """The games under each name that bears on ``name``, counted as they are read."""

    name: str
    games_by_name: Counter[str] = field(default_factory=Counter)
    _taken: frozenset[str] = frozenset()
    _has_all: bool = True

    def spellings(self, *, so_far: bool = False) -> frozenset[str]:
        """The names of the person meant. Raises ``InputError`` if several may be meant.

        ``so_far`` says that some games are still unread. Messages then give no numbers.
        """
        self._has_all = not so_far
        meant, matching = self.meant(self.name), self._matching(self.name)
        if matching and not (meant and self._taken <= meant.keys()):
            raise InputError(
                f"'{clipped(self.name)}' matches several players: {self._listed(matching)}. "
                "Give one of these names as `player`, or `pool_players` to take them all as one."
            )
        self._taken = frozenset(meant)
        return self._taken

    def remark(self) -> str | None:
        """Who was left out, and which of the spellings that were taken may be another's."""
        meant, sentences = self.meant(self.name), []
        if others := [person for person in self._matching(self.name) if person.keys() != meant.keys()]:
            left_out = self._listed(others) or _quoted(others[0])
            sentences.append(f"Took {_quoted(meant)} for '{clipped(self.name)}', and not {left_out}.")
        for rival in people(frozenset(self.games_by_name)):
            fullest = next(iter(rival.values()))
            shared = [
                text
                for text, name in meant.items()
                if rival.keys().isdisjoint(meant) and name.letters < fullest.letters and _fits(name, rival)
            ]
            if shared:
                sentences.append(f"The games of {_quoted(shared)} were taken, but may be {_quoted(rival)}'s.")
        return " ".join(sentences) or None

    def meant(self, name: str) -> Person:
        """The person whom a name means; empty if that is not clear.

        It is one who is written just so, by more than a surname. Failing that, it is one who has nearly all
        the games of those who have it as their surname.
        """
        sought, matching = PlayerName(name), self._matching(name)
        exact = [person for person in matching if any(known.key == sought.key for known in person.values())]
        surnamed = [person for person in matching if all(map(sought.may_be, person.values()))]
        likely = (exact if len(sought.words) > 1 else []) or surnamed or matching
        is_clear = likely and self._games(likely[0]) >= NEARLY_ALL * sum(map(self._games, likely))
        return likely[0] if is_clear else {}

    def _matching(self, name: str) -> list[Person]:
        """Each person's spellings that match, with the person who has most games first."""
        matches = PlayerName(name).matches
        found = (
            {text: known for text, known in person.items() if matches(text)}
            for person in people(frozenset(self.games_by_name))
        )
        return sorted(filter(None, found), key=lambda person: -self._games(person))

    def _games(self, spellings: Iterable[str]) -> int:
        return sum(self.games_by_name[text] for text in spellings)

    def _listed(self, found: list[Person]) -> str:
        """The first few people who can be asked for."""
        shown = list(filter(None, map(self._entry, found[:MOST_LISTED])))
        more = f", and {len(found) - len(shown):,} more" if 0 < len(shown) < len(found) else ""
        return ", ".join(shown) + more

    def _entry(self, person: Person) -> str | None:
        """The name that gives most of a person's games, and how many, if all its namesakes were counted."""
        labels = [label for text, known in person.items() for label in (text, known.plain)]
        taken = {label: self.meant(label) for label in dict.fromkeys(labels)}
        games = {label: self._games(meant) for label, meant in taken.items() if meant.keys() & person.keys()}
        if not games:
            return None
        label = max(games, key=lambda label: (games[label], "," in label))
        surname_first = any("," in text for text in self.games_by_name)
        surname = PlayerName(label).words[: 1 if surname_first else None]
        if not self._has_all or set(surname).isdisjoint(PlayerName(self.name).words):
            return f'"{clipped(label)}"'
        return f'"{clipped(label)}" ({games[label]:,} game{"s" * (games[label] != 1)})'
