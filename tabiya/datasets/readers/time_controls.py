"""Time controls that are written in minutes, where PGN asks for seconds. The clocks give them away."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.kernels.comment_kernel import first_clocks
from tabiya.datasets.speeds import first_period, minutes_as_seconds
from tabiya.datasets.tags import Tags

MOST_MINUTES = 180  # of a first period
_SERVERS = r"lichess\.org/\w{8}$|chess\.com|freechess"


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
