"""How fast a game was played, from its time control."""

import re

SPEEDS = ("ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence")
_BOUNDS = (30, 180, 480, 1500, 86_400)  # seconds for 40 moves; the first four are Lichess's

_IN_SECONDS = re.compile(
    r"(?:[0-9]+/|\*)?([0-9]{1,9}(?:\.[0-9]+)?)(?:\s*\+\s*([0-9]{1,9}(?:\.[0-9]+)?))?(?::.*)?"
)
_MINUTES = re.compile(r"([0-9]{1,4})\s*(?:m|['’′](?!['’]))", re.IGNORECASE)
_SECONDS = re.compile(r"""([0-9]{1,4})\s*(?:s|["”″]|['’]{2})""", re.IGNORECASE)


def speed_of(control: str) -> str | None:
    """One of ``SPEEDS``, by the first period's time and 40 increments; None if ``control`` is unknown.

    It takes PGN's ``180+2`` and ``40/7200:3600``, ``90 min + 30 sec``, and a speed's name.
    """
    text = control.strip().lower()
    if text in ("-", "daily"):
        return "correspondence"
    if text in SPEEDS:
        return text
    if match := _IN_SECONDS.fullmatch(text):
        seconds = float(match[1]) + 40 * float(match[2] or 0)
    elif minutes := _MINUTES.search(text):
        increment = _SECONDS.search(text)
        seconds = 60 * int(minutes[1]) + 40 * int(increment[1] if increment else 0)
    else:
        return None
    return SPEEDS[sum(seconds >= bound for bound in _BOUNDS)]
