"""A model that plays whole games: its two targets, and what probes find in it. The run is kept in runs/."""

from pathlib import Path

import numpy as np
from harness import masters, run_jobs, show

import tabiya
from tabiya.datasets.filters import Plies
from tabiya.datasets.sample import sample_positions
from tabiya.loading.concepts import choose_concepts

FOLDER = Path("runs/masters")
STRUCTURES = ["carlsbad(white)", "isolated_queens_pawn(white)", "maroczy_bind(white)", "scheveningen(black)"]
PLANS = ["b4", "f4", "g4", "O-O-O", "Nd2-f1", "...b5", "...c5", "...f5"]
WITHIN = 5  # moves


def targets(data: Path) -> None:
    """About 35 minutes."""
    settings = tabiya.MoveModelSettings(minutes=30)
    result = tabiya.WholeGameRun(FOLDER, tabiya.read_games(masters(data)), settings).run_all()
    show("legal share", result.legality.model.legal.mean, least=0.8)
    for name, share in result.legality.baselines.items():
        show(f"  {name}", share.mean)
    for contrast in result.atlas.contrasts:
        least = 0.8 if contrast.name == "model" else None
        show(f"r with people's structures: {contrast.name}", contrast.structure_r.mean, least=least)


def inside(data: Path) -> None:
    """Ridge probes of the model that `targets` trained, at moves 8 to 25 of held-out games."""
    positions = sample_positions(tabiya.read_games(FOLDER / "held-out.pgn"), 3_000, plies=Plies(move="8-25"))
    concepts = choose_concepts(plans=PLANS, within=WITHIN, names=STRUCTURES).concepts
    squares, others = (
        tabiya.board_targets(positions, "white"),
        tabiya.concept_targets(concepts, positions, "white"),
    )
    results = tabiya.run_probes(positions, tabiya.load_subject(FOLDER), squares + others).results
    names = {square.name for square in squares}
    for layer in dict.fromkeys(result.layer for result in results):
        rows = [result for result in results if result.layer == layer and result.target in names]
        show(f"{layer}: accuracy, as the mean of {len(rows)} squares", np.mean([row.score for row in rows]))
        show("  squares with a gain above zero", sum(row.added_interval[0] > 0 for row in rows))
    for control in rows[0].controls:
        show(f"control: {control}", np.mean([row.controls[control] for row in rows]))
    for target in others:
        if rows := [result for result in results if result.target == target.name]:
            best = max(rows, key=lambda row: row.score)
            low, high = best.added_interval
            print(
                f"  {target.name} ({best.share:.1%}), {best.metric} at {best.layer}: {best.score:.2f}; "
                f"{best.best_control} {best.baseline:.2f}; untrained {best.controls['untrained']:.2f}; "
                f"added {best.added:+.2f} ({low:+.2f} to {high:+.2f})"
            )


if __name__ == "__main__":
    run_jobs(__doc__, {"targets": targets, "inside": inside})
