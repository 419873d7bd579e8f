"""What Maia 1900 does with a concept, where it carries it, and what features it has. See docs/causes.md."""

import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from harness import run_jobs, show

if TYPE_CHECKING:
    from tabiya import Discovery, Positions, Subject

PAGES = Path("build/causes")
FREE_PIECE = "[bAny.piece=bN|bB|bR|bQ] & [bAny.hanging=yes]"


@cache
def _maia(data: Path) -> "Subject":
    import tabiya

    return tabiya.load_subject(data / "nets/maia-1900.pb.gz")


@cache
def _positions(data: Path, count: int) -> "Positions":
    import tabiya

    return tabiya.sample_positions(tabiya.read_games(data / "games/masters-02.pgn.zst"), count)


def free_pieces(data: Path) -> None:
    import tabiya

    positions = _positions(data, 4_000)
    targets = [target for target in tabiya.basic_targets(positions) if target.name == "enemy_piece_hangs"]
    for match in ((), ("material", "move")):
        (use,) = tabiya.check_use(positions, _maia(data), targets, match=match, cache=PAGES / "activations")
        assert use.added and use.added_random
        print(f"  matched on {use.matched_on}: material {use.material_gap:+.1f}, {use.games} games")
        print(f"    added {use.added.value:+.3f}, erased {use.erased.value:+.3f}")
        print(f"    a random direction added {use.added_random.value:+.3f}", flush=True)


def coin_flips(data: Path) -> None:
    import numpy as np

    import tabiya

    positions, rng = _positions(data, 600), np.random.default_rng(0)
    coins = [tabiya.Target(f"coin {number}", rng.integers(0, 2, 600) * 1.0) for number in range(40)]
    uses = tabiya.check_use(positions, _maia(data), coins)
    for name in ("added", "erased"):
        values = [getattr(use, name).value for use in uses]
        alarms = sum(not value.interval[0] <= 0 <= value.interval[1] for value in values)
        margin = np.mean([value.interval[1] - value.mean for value in values])
        show(f"{name}: false alarms in {len(uses)} labels, where 5% are expected", alarms)
        show(
            "  mean half-width, over 1.96 deviations of the effects",
            margin / 1.96 / np.std([v.mean for v in values]),
        )
    show("TCAV: labels with p at most 0.05", sum(use.tcav_p <= 0.05 for use in uses))


def patching(data: Path) -> None:
    import tabiya

    positions, start = _positions(data, 4_000), time.process_time()
    targets = tabiya.concept_targets([tabiya.Pattern.parse(FREE_PIECE)], positions)
    (patch,) = tabiya.patch_concepts(positions, _maia(data), targets)
    show(f"seconds of CPU time for {len(patch.pairs)} pairs, {patch.near_miss}", time.process_time() - start)
    print(
        f"  value {patch.value_gap:+.3f}, control {patch.control_value_gap:+.3f}, move {patch.move_gap:.3f}"
    )
    for row in patch.restored:
        where = f"{row.where} {row.site or ''} ({row.pairs})"
        print(f"  {row.measure:<6}{row.layer:<8}{where:<30}{row.share:.2f}, control {row.control:.2f}")
    print(f"  {tabiya.save_patches([patch], PAGES / 'patches')}", flush=True)


def _discover(data: Path, method: str, factors: int) -> "Discovery":
    import tabiya

    positions, start = _positions(data, 4_000), time.process_time()
    found = tabiya.discover(
        positions,
        _maia(data),
        layer="block3",
        method=method,
        factors=factors,
        per_square=True,
        cache=PAGES / "activations",
    )
    show(f"{method}: seconds of CPU time", time.process_time() - start)
    print(f"  {tabiya.save_factors(found, PAGES / method)}")
    for row in found.baselines:
        print(f"  {row}")
    frame = found.to_frame()
    print(f"  means: {frame[['f1', 'plain_f1', 'neuron_f1', 'untrained_f1']].mean().round(3).to_dict()}")
    show("the largest correlation for shuffled values", frame["shuffled"].abs().max())
    return found


def autoencoder(data: Path) -> None:
    for factor in _discover(data, "sae", 256).by_gain()[:25]:
        others = (
            f"plain {factor.plain_f1:.2f}, neuron {factor.neuron_f1:.2f}, untrained {factor.untrained_f1:.2f}"
        )
        print(f"  {factor.number:>4} {factor.f1:.2f}, {others}: {factor.name}", flush=True)


def nmf(data: Path) -> None:
    _discover(data, "nmf", 32)


if __name__ == "__main__":
    jobs = (free_pieces, patching, autoencoder, nmf, coin_flips)
    run_jobs(__doc__, {job.__name__.replace("_", "-"): job for job in jobs})
