"""When a break is sound: held-out AUC in five structures, beside squares alone, and the engine's depth."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from harness import masters, run_jobs, show, timed

if TYPE_CHECKING:
    from tabiya.rules.sound_rules import JudgedMove, RuleSettings

# No setting was chosen on these. That was done on the hanging pawns, Scheveningen, King's Indian and Caro.
BREAKS = {
    "isolated_queens_pawn(white)": "d4-d5",
    "modern_benoni(black)": "e4-e5",
    "hedgehog(black)": "...d6-d5",
    "carlsbad(white)": "e3-e4",
    "french_chain(white)": "...f7-f6",
}


@cache
def _judged(data: Path, structure: str) -> "JudgedMove":
    """The positions and labels of ``rules induce GAMES --where STRUCTURE --plan MOVE --target sound``."""
    import tabiya
    from tabiya.datasets.filters import Plies
    from tabiya.engines.uci import EngineSpec
    from tabiya.rules.plan_moves import PlanMove
    from tabiya.structures.soundness import SAMPLE, MoveJudge, legal_sample

    move, games = PlanMove.of(BREAKS[structure]), tabiya.read_games(masters(data)).where(structure)
    positions = legal_sample(move, games, Plies(), SAMPLE, seed=0)
    return MoveJudge(engine=EngineSpec()).judge(move, positions, minutes=None)


def _dull_models(judged: "JudgedMove", settings: "RuleSettings") -> Iterator[tuple[str, float]]:
    """Models that nobody can read, on what stands on each square."""
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    from tabiya.rules.induction import raw_table

    table, test = raw_table(judged.positions.codes), settings.held_out(judged.positions)
    table = table[:, table[~test].sum(0) >= 5]
    models = {
        "logistic regression": LogisticRegression(C=0.1, max_iter=1000),
        "a random forest": RandomForestClassifier(300, min_samples_leaf=2, random_state=0),
        "boosted trees": HistGradientBoostingClassifier(learning_rate=0.05, max_depth=4, random_state=0),
    }
    for name, model in models.items():
        scores = model.fit(table[~test], judged.sound[~test]).predict_proba(table[test])[:, 1]
        yield name, roc_auc_score(judged.sound[test], scores)


def _quiet(judged: "JudgedMove") -> "JudgedMove":
    """The positions in which the last move took nothing, and the mover can win no material by force."""
    import tabiya
    from tabiya.ccas.relations.measures import measure_moves

    positions = judged.positions
    passes_up = measure_moves(positions, judged.move.codes(positions), ["passes_up"])["passes_up"]
    rows = np.flatnonzero(tabiya.Pattern("[move.takes=-]").evaluate(positions) & (passes_up == 0))
    kept = {"positions": positions[rows], "chances": judged.chances[rows], "losses": judged.losses[rows]}
    return replace(judged, **kept, example=lambda row: judged.example(rows[row]))


def breaks(data: Path) -> None:
    import tabiya
    from tabiya.rules.sound_rules import RuleSettings, learn_conditions

    settings = RuleSettings(concepts=tabiya.Rules.read().concepts)
    for structure in BREAKS:
        judged = _judged(data, structure)
        found = learn_conditions(judged, settings)
        print(f"  {structure}: {found.summary} {found.held_out:,} are held out.")
        for rule in found.rules:
            print(f"    {rule} {rule.evidence}")
        print(f"    AUC {found.auc:.2f}; squares alone {found.raw_auc:.2f}; gain {found.auc_gain:.2f}")
        show("held-out AUC", found.auc.mean, least=0.75)
        show("above the same learner on squares alone", found.auc_gain.mean, least=0.05)
        for name, auc in _dull_models(judged, settings):
            show(f"{name} on squares", auc)
        quiet = learn_conditions(_quiet(judged), settings)
        show(f"in the {quiet.learned + quiet.held_out:,} quiet positions alone", quiet.auc.mean)
        show("the same, on squares alone", quiet.raw_auc.mean)
        shuffled = replace(judged, losses=np.random.default_rng(0).permutation(judged.losses))
        noise = learn_conditions(shuffled, settings)
        show("with the labels shuffled", noise.auc.mean)
        show("rules with a condition that are then shown", sum(bool(rule.conditions) for rule in noise.rules))


def depths(data: Path) -> None:
    """What a label costs, and how often it agrees with one from depth 13, on 40 positions of each break."""
    import tabiya

    samples = [(judged.move, judged.positions[:40]) for judged in (_judged(data, name) for name in BREAKS)]
    labels: dict[int, list[bool]] = {}

    def label(depth: int) -> None:
        for move, positions in samples:
            analysis = tabiya.analyse(positions, depth=depth, moves=move.codes(positions), cache=False)
            labels.setdefault(depth, []).extend(analysis.losses < 5)

    for depth in (13, 10, 8):
        seconds = timed(lambda depth=depth: label(depth))
        show(f"depth {depth}: milliseconds a position", 1000 * seconds / len(labels[depth]))
        show(f"depth {depth}: labels that agree with depth 13", np.equal(labels[depth], labels[13]).mean())


if __name__ == "__main__":
    run_jobs(__doc__, {"breaks": breaks, "depths": depths})
