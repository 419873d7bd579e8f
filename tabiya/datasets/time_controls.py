"""Time controls: how fast a game was played, and which are written in minutes where PGN asks for seconds."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.kernels.comment_kernel import first_clocks
from tabiya.datasets.tags import Tags

SPEEDS = ("ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence")
_BOUNDS = (30, 180, 480, 1500, 86_400)  # seconds for 40 moves; the first four are Lichess's

_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
_ADDED = rf"[\s,;]*(?:[+|db]|inc)[\s/]*({_NUMBER})"  # an increment, or a delay
_PERIOD = re.compile(rf"(?:[0-9]+/|\*)?({_NUMBER})(?:{_ADDED})?(?:[:,; ].*)?")
_PERIOD_TIME = re.compile(rf"((?:^|[:,;]|sd/)\s*(?:[0-9]+/|\*)?)({_NUMBER})(?![0-9/])", re.IGNORECASE)
_GAME_IN = re.compile(rf"(?:g|game|sd)\s*(?:/|in)?\s*([0-9]{{1,4}})(?:{_ADDED})?")  # minutes, as in G/45;d5
_AS_ON_A_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9]):([0-5][0-9])")
_HOURS = re.compile(r"([0-9]{1,2}(?:\.[0-9]+)?)\s*h")
_MINUTES = re.compile(r"(?<![0-9])([0-9]{1,4})\s*(?:m(?!ov)|['’′](?!['’]))")
_SECONDS = re.compile(r"""\+\s*([0-9]{1,4})\s*$|([0-9]{1,4})\s*(?:s|["”″]|['’]{2})""")

MOST_MINUTES = 180  # of a first period
_SERVERS = r"lichess\.org/\w{8}$|chess\.com|freechess"


def speed_of(control: str) -> str | None:
    """One of ``SPEEDS``, by the first period's time and 40 increments; None if ``control`` is unknown.

    It takes PGN's ``180+2`` and ``40/7200:3600``, ``2700d5``, ``90 min + 30 sec``, ``G/45;d5``, and a speed's
    name. A delay counts as an increment.
    """
    text = control.strip().lower()
    if text in ("-", "daily") or re.search(r"[0-9] ?days?\b", text):
        return "correspondence"
    if text in SPEEDS:
        return text
    if period := _with_units(text) or first_period(text):
        return SPEEDS[sum(period[0] + 40 * period[1] >= bound for bound in _BOUNDS)]
    return None


def first_period(control: str) -> tuple[float, float] | None:
    """The time and the increment of a control that names no unit, such as ``40/5400+30:1800+30``."""
    text = control.strip().lower()
    match = None if _with_units(text) or "mov" in text else _PERIOD.fullmatch(text)
    return (float(match[1]), float(match[2] or 0)) if match else None


def minutes_as_seconds(control: str) -> str:
    """A control whose periods are in minutes, as PGN writes it: ``90+30`` becomes ``5400+30``."""
    return _PERIOD_TIME.sub(lambda found: f"{found[1]}{round(60 * float(found[2]))}", control)


def _with_units(text: str) -> tuple[float, float] | None:
    if match := _GAME_IN.match(text):
        return 60 * int(match[1]), float(match[2] or 0)
    added = _SECONDS.search(text)
    increment = int(added[1] or added[2]) if added else 0
    if match := _AS_ON_A_CLOCK.match(text):
        return 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3]), increment
    hours, minutes = _HOURS.search(text), _MINUTES.search(text)
    if hours or minutes:
        return (3600 * float(hours[1]) if hours else 0) + (60 * int(minutes[1]) if minutes else 0), increment
    return None


def with_seconds(tags: Tags, text: np.ndarray, spans: np.ndarray) -> tuple[Tags, np.ndarray, np.ndarray]:
    """The tags with every time control in seconds, and which games had theirs in minutes.

    Also which games look like minutes, as ``90+30`` and ``3+2`` do, and have no clocks to show it.
    ``spans`` gives the start and end of each game's movetext.
    """
    controls = tags.get("TimeControl")
    coded = pc.dictionary_encode(controls)
    periods = [first_period(control) or (0, 0) for control in coded.dictionary.to_pylist()]
    base, increment = np.array([*periods, (0, 0)])[coded.indices.fill_null(-1).to_numpy()].T
    small = (base > 0) & (base <= MOST_MINUTES)
    if not small.any():
        return tags, small, small
    clocks = np.empty(len(spans), np.int64)
    first_clocks(text, np.ascontiguousarray(spans * small[:, None]), clocks)
    in_minutes = small & (clocks >= 30 * base + 2 * increment)  # half the minutes, and far over the seconds
    doubtful = small & (clocks < 0) & ((increment >= 10) | (base < 15)) & (increment % 1 == 0)
    if doubtful.any():
        online = pc.match_substring_regex(tags.get("Site"), _SERVERS, ignore_case=True)
        doubtful &= ~online.fill_null(False).to_numpy(zero_copy_only=False)
    if in_minutes.any():
        places = Tags(tags.first, tags.names, pa.array(np.arange(len(tags.values)))).get("TimeControl")
        changed = np.zeros(len(tags.values), bool)
        changed[places.filter(in_minutes).to_numpy()] = True
        seconds = pa.array(map(minutes_as_seconds, controls.filter(in_minutes).to_pylist()), pa.string())
        tags = Tags(tags.first, tags.names, pc.replace_with_mask(tags.values, changed, seconds))
    return tags, in_minutes, doubtful
