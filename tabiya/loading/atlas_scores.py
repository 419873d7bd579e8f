"""Probe results as an atlas's scores. The two parts know nothing of each other."""

from tabiya.files import PathLike
from tabiya.probes.metrics import SHORT_NAMES
from tabiya.probes.results import read_results
from tabiya.probes.rows import Row
from tabiya.structures.book.networks import NetworkScore
from tabiya.structures.results import Atlas


def atlas_scores(book: Atlas, folder: PathLike) -> dict[str, list[NetworkScore]]:
    """For ``write_atlas``: each network's best layer in a folder of probe results, by concept's id.

    Where White stood for the side to move, one of Black's plans has the score of the same plan of White's.
    Raises ``InputError`` if the folder holds no results.
    """
    rows: dict[str, dict[str, Row]] = {}
    for target in read_results(folder):  # the best kind of probe comes first
        for net, row in target.bests.items():
            rows.setdefault(row["id"], {}).setdefault(net, row)
    found = {structure.id: rows.get(structure.id, {}) for structure in book}
    for plan in (plan for structure in book for plan in structure.plans):
        turned = rows.get(plan.mirrored().id, {}) if plan.side == "black" else {}
        found[plan.id] = rows.get(plan.id, {}) | {
            net: row for net, row in turned.items() if row["view"] != "white"
        }
    return {key: list(map(_score, by_net.values())) for key, by_net in found.items() if by_net}


def _score(row: Row) -> NetworkScore:
    return NetworkScore(
        net=row["net"],
        layer=row["layer"],
        metric=SHORT_NAMES[row["metric"]],
        score=row["score"],
        baseline=row["baseline"],
        added=row["added"],
        interval=row["added_interval"] and tuple(row["added_interval"]),
    )
