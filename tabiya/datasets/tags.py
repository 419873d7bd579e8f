"""Games' tags as Arrow arrays, and the typed columns that the common ones fill."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TAGS_TYPE = pa.map_(pa.string(), pa.string())

_RESULTS = {
    **dict.fromkeys(["1-0", "white", "whitewins", "whitewon"], "1-0"),
    **dict.fromkeys(["0-1", "black", "blackwins", "blackwon"], "0-1"),
    **dict.fromkeys(["1/2-1/2", "1/2", "0.5-0.5", "=-=", "draw"], "1/2-1/2"),
}
_RESULT_SPELLING = str.maketrans({"½": "1/2", "–": "-", "—": "-", ":": "-", ",": ".", " ": "", "_": ""})
_UNKNOWN = re.compile(r"[-*0. ]*|.*\?.*|unrated|n/?a|nan|none|null", re.IGNORECASE)
_ROSTER = {
    "Event": "?",
    "Site": "?",
    "Date": "????.??.??",
    "Round": "?",
    "White": "?",
    "Black": "?",
    "Result": "*",
}
_STANDARD_NAMES = {
    name.lower(): name for name in (*_ROSTER, "WhiteElo", "BlackElo", "ECO", "TimeControl", "Variant")
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})
_WHOLE_DATE = re.compile(r"\s*([0-9]{4})[-./]([0-9]{1,2})[-./]([0-9]{1,2})(?![0-9])")
_NUMBER = re.compile(r"[0-9]{1,13}(?:[.,][0-9]+)?(?:[eE]\+?[0-9]{1,2})?")
_YEAR = re.compile(r"(?<![0-9])(?<![0-9]{5}[.,])([12][0-9]{3})(?:[0-9]{4})?(?![0-9E])")
_ELO = re.compile(r"\s*([1-3][,.'’\s][0-9]{3}|[0-9]{3,4})(?:[.,][0-9]+)?\??\s*")
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """The name of a tag or column without case or punctuation: ``white_elo`` is ``WhiteElo``."""
    return re.sub(r"[\W_]", "", name).lower()


def parse_result(text: str) -> str | None:
    """``1-0``, ``0-1`` or ``1/2-1/2``; None for a game with no result, or a forfeit such as ``0-0``."""
    return _RESULTS.get(text.translate(_RESULT_SPELLING).lower())


def parse_date(text: str) -> date | None:
    """A whole date: with the year first, a spreadsheet's day number, or Unix seconds or milliseconds."""
    if match := _WHOLE_DATE.match(text):
        try:
            return date(year=int(match[1]), month=int(match[2]), day=int(match[3]))
        except ValueError:
            return None
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    if 3000 <= number < 80_000:  # a smaller number is a year
        return _SPREADSHEET_EPOCH + timedelta(days=number)
    seconds = number / 1000 if number > 1e11 else number
    return _UNIX_EPOCH + timedelta(seconds=seconds) if 1e8 <= seconds < 5e9 else None


@lru_cache(maxsize=4096)
def _parse_elo(text: str) -> int | None:
    match = _ELO.fullmatch(text)
    if match is None:
        return None
    return int("".join(filter(str.isdigit, match[1]))) or None


@lru_cache(maxsize=32_768)
def _parse_year(text: str) -> int | None:
    if match := _YEAR.search(text):
        return int(match[1])
    day = parse_date(text)
    return day.year if day else None


@lru_cache(maxsize=4096)
def _parse_eco(text: str) -> str | None:
    match = re.match(r"\s*([A-Ea-e][0-9]{2})", text)
    return match[1].upper() if match else None


def pgn_tags(tags: Mapping[str, str], fen: str | None, result: str) -> dict[str, str]:
    """A game's tags as PGN wants them: the usual seven first, and a table's columns under usable names."""
    standard = _ROSTER | ({"FEN": fen, "SetUp": "1"} if fen and fen != chess.STARTING_FEN else {})
    for written, value in tags.items():
        name = _pgn_name(written)
        if name == "Date" and value[4:5] != "." and (day := parse_date(value)):
            standard[name] = f"{day:%Y.%m.%d}"
        elif name in ("WhiteElo", "BlackElo") and not value.isdigit() and len(value) > 1:
            standard[name] = str(_parse_elo(value) or "?")
        elif name and (name != "Variant" or value in ("Standard", "From Position")):
            standard[name] = " ".join(value.splitlines())
    return standard | {"Result": result}


@lru_cache(maxsize=4096)
def _pgn_name(name: str) -> str:
    if spelling(name) in ("fen", "setup"):
        return ""
    return _STANDARD_NAMES.get(spelling(name)) or re.sub(r"[^A-Za-z0-9_+#=:-]+", "_", name).lstrip("_+#=:-")


def pgn_header(tags: Mapping[str, str]) -> str:
    """One line for each tag, with quotes and backslashes escaped."""
    return "".join(f'[{name} "{value.translate(_ESCAPES)}"]\n' for name, value in tags.items())


def game_title(tags: Mapping[str, str]) -> str:
    """Such as "Kasparov – Karpov, Moscow 1985, 1-0". What is not known is left out, but for the players."""
    players = " – ".join(tags.get(side) or "?" for side in ("White", "Black"))
    year = _parse_year(tags.get("Date", ""))
    result = tags.get("Result", "").strip("*").replace("1/2", "½")
    return ", ".join(filter(None, (players, occasion(tags.get("Event", ""), year), result)))


@lru_cache(1 << 15)
def occasion(event: str | None, year: int | None) -> str:
    """An event with its year, unless its name has a year or a season already, as "Bundesliga 1415" has."""
    event = re.sub(r" *https?://\S+", "", event or "").strip("? ")
    if not year:
        return event
    short = [f"{near % 100:02}" for near in (year - 1, year, year + 1)]
    seasons = "|".join(f"{first}[-/]?{second}" for first, second in pairwise(short))
    has_year = re.search(rf"(?<!\d)(?:{year - 1}|{year}|{seasons}|'{short[1]})(?!\d)", event)
    return event if has_year else f"{event} {year}".strip()


def by_value(column: Any, function: Callable[[str], Any], result_type: Any) -> Any:
    """``function`` of each text, called once for each distinct one. Nulls stay null."""
    if column.null_count == len(column):
        return pa.nulls(len(column), result_type)
    coded = pc.dictionary_encode(column)
    return pa.array([function(text) for text in coded.dictionary.to_pylist()], result_type).take(
        coded.indices
    )


class Tags:
    """Every tag of a run of games, in the order written."""

    def __init__(self, first: np.ndarray, names: Any, values: Any) -> None:
        self.first, self.names, self.values = first, names, values
        coded = pc.dictionary_encode(names)
        self._name_codes = coded.indices.to_numpy()
        self._spellings = [spelling(name) for name in coded.dictionary.to_pylist()]

    @cached_property
    def _game_of_tag(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.first) - 1, dtype=np.int32), np.diff(self.first))

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, str]]) -> "Tags":
        first = np.cumsum([0, *map(len, rows)]).astype(np.int32)
        names = pa.array([name for row in rows for name in row], pa.string())
        return cls(first, names, pa.array([value for row in rows for value in row.values()], pa.string()))

    @classmethod
    def from_column(cls, column: Any) -> "Tags":
        """The tags in a table's ``tags`` column."""
        first = column.offsets.to_numpy()
        used = slice(first[0], first[-1])
        return cls(first - first[0], column.keys[used], column.items[used])

    def to_rows(self) -> list[dict[str, str]]:
        """Each game's tags by name."""
        pairs = list(zip(self.names.to_pylist(), self.values.to_pylist(), strict=True))
        return [dict(pairs[start:end]) for start, end in pairwise(self.first.tolist())]

    def unread(self) -> dict[str, str]:
        """For each typed tag with values that say something and cannot be read, the first of them."""
        parsers: dict[str, Callable[[str], object]] = {
            "WhiteElo": _parse_elo,
            "BlackElo": _parse_elo,
            "Date": _parse_year,
            "Result": parse_result,
        }
        found: dict[str, str] = {}
        for name, parse in parsers.items():
            for value in pc.unique(self.get(name)).drop_null().to_pylist():
                if parse(value) is None and not _UNKNOWN.fullmatch(value):
                    found.setdefault(name, value)
        return found

    def __contains__(self, name: str) -> bool:
        """Whether any game has this tag."""
        return spelling(name) in self._spellings

    def get(self, name: str) -> Any:
        """Each game's value of a tag, whatever the case of its name; null where there is none."""
        if name not in self:
            return pa.nulls(len(self.first) - 1, self.values.type)
        found = np.full(len(self.first) - 1, -1)
        for code, spelt in enumerate(self._spellings):
            if spelt == spelling(name):
                tags = np.flatnonzero(self._name_codes == code)
                found[self._game_of_tag[tags]] = tags
        return self.values.take(pa.array(found, mask=found < 0))

    def longest(self) -> np.ndarray:
        """The bytes in each game's longest tag."""
        sizes = pc.binary_length(self.names).to_numpy() + pc.binary_length(self.values).to_numpy()
        longest = np.zeros(len(self.first) - 1, sizes.dtype)
        np.maximum.at(longest, self._game_of_tag, sizes)
        return longest

    def columns(self) -> dict[str, Any]:
        """The typed columns, and ``tags`` with everything as it was written."""
        texts = {name: self.get(name) for name in ("event", "site", "date", "round", "white", "black")}
        dates = (texts["date"], self.get("UTCDate"), self.get("EventDate"), self.get("Year"))
        return {
            **texts,
            "result": by_value(self.get("Result"), parse_result, pa.string()),
            "eco": by_value(self.get("ECO"), _parse_eco, pa.string()),
            "year": pc.coalesce(*(by_value(column, _parse_year, pa.int16()) for column in dates)),
            "white_elo": by_value(self.get("WhiteElo"), _parse_elo, pa.int16()),
            "black_elo": by_value(self.get("BlackElo"), _parse_elo, pa.int16()),
            "tags": pa.MapArray.from_arrays(pa.array(self.first), self.names, self.values, type=TAGS_TYPE),
        }
