"""Where two tables of moves differ, move by move."""

import numpy as np
import pandas as pd
import scipy

from tabiya.errors import EmptySelectionError
from tabiya.stats import false_discovery_rates


def difference(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A row for each move between two places, by a two-proportion z, the first table's excess first.

    The test treats moves as independent, which those of one game are not: read it as a ranking.
    """
    if not (len(first) and len(second)):
        raise EmptySelectionError("one of the two tables has no move.")
    counts = {"first": first.value_counts(["from", "to"]), "second": second.value_counts(["from", "to"])}
    frame = pd.DataFrame(counts).fillna(0).astype(int).reset_index()
    frame["first_share"], frame["second_share"] = frame["first"] / len(first), frame["second"] / len(second)
    frame["log2_ratio"] = np.log2((frame["first"] + 0.5) / (frame["second"] + 0.5) * len(second) / len(first))
    pooled = (frame["first"] + frame["second"]) / (len(first) + len(second))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(first) + 1 / len(second))) + 1e-12
    frame["z"] = (frame["first_share"] - frame["second_share"]) / error
    frame["q_value"] = false_discovery_rates(2 * scipy.special.ndtr(-frame["z"].abs()))
    return frame.sort_values(["z", "from", "to"], ascending=False, ignore_index=True)
