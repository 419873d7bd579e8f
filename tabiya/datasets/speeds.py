"""How fast a game was played, from its time control."""

import re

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
