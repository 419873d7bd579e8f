"""What rewards value: along a game, on the board, and in concepts."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya import training
from tabiya.concepts.protocol import Concept
from tabiya.datasets.boards import PIECE_WORTH, Boards
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike
from tabiya.probes.targets import in_view
from tabiya.rewards.encoding import observations
from tabiya.rewards.models import RewardModel
from tabiya.rewards.teachers import Teacher
from tabiya.stats import FEWEST_GAMES, false_discovery_rates, games_on_rarer_side, mean_by_game, p_value
from tabiya.stored import envelope, write_json
from tabiya.views import plots
from tabiya.views.boards import heat_diagram
from tabiya.views.pages import write_page


def saliency(model: RewardModel, boards: Boards, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reward for that side, and (n, 64) the size of its gradient, summed over each square's planes."""
    torch = training.import_torch("A reward")
    planes = torch.from_numpy(observations(boards, white)).float().requires_grad_()
    rewards = model.reward.eval()(planes)
    sizes = torch.autograd.grad(rewards.sum(), planes)[0].abs().sum(1).flatten(1).numpy()
    return rewards.detach().numpy(), np.where(white[:, None], sizes, sizes[:, np.arange(64) ^ 56])


def concept_effects(
    rewards: np.ndarray, holds: np.ndarray, positions: Positions
) -> list[dict[str, Any] | None]:
    """Each concept's coefficient, in standard deviations of the reward, beside move number and material.

    None for one that varies in too few games. The q-values are corrected over all the others.
    """
    worth = PIECE_WORTH[positions.squares]
    lead = np.clip(worth.sum(1) * np.where(positions.white_to_move, -1, 1), -5, 5)
    groups = [own[:, None] == np.unique(own) for own in (np.minimum(positions.move_number // 5, 12), lead)]
    controls = np.column_stack([*groups, abs(worth).sum(1) / 78]).astype(float)
    both = np.column_stack([rewards / (rewards.std() or 1), holds.T])
    left, *concepts = (both - controls @ np.linalg.lstsq(controls, both)[0]).T
    found: list[dict[str, Any] | None] = []
    for own, x in zip(holds > 0, concepts, strict=True):
        games = games_on_rarer_side(own, positions.game)
        if games < FEWEST_GAMES or x.var() < 1e-6:
            found.append(None)
            continue
        slope = x @ left / (x @ x)
        effect = mean_by_game(
            slope + x * (left - slope * x) / x.var(), positions.game
        )  # each row's part in the slope
        found.append({**asdict(effect), "share": float(own.mean()), "p": p_value(effect, games)})
    tested = [row for row in found if row]
    for row, rate in zip(tested, false_discovery_rates([row["p"] for row in tested]).tolist(), strict=True):
        row["q"] = rate
    return found


def explain_rewards(
    models: Sequence[RewardModel],
    teacher: Teacher,
    folder: PathLike,
    *,
    concepts: Sequence[Concept] = (),
    game: int = 0,
    count: int = 6_000,
    seed: int = 0,
) -> dict[str, Any]:
    """Write explanation.json and .html. ``game`` counts, from 0, among the teacher's."""
    folder, rows = Path(folder), np.unique(teacher.rows)
    row = int(rows[min(game, len(rows) - 1)])
    steps = np.arange(1, teacher.games.lengths[row] + 1)
    along = Boards.of(Positions.at(teacher.games, np.full(len(steps), row), steps))
    shown = Boards.concat([Boards.after(chess.STARTING_FEN), along[[len(along) // 3, 2 * len(along) // 3]]])
    white = ~shown.white_to_move | (np.arange(3) == 0)
    positions = teacher.some(count, np.random.default_rng(seed)).positions().shifted(1)
    boards, holds = Boards.of(positions), in_view(concepts, positions, "moved")
    effects = [concept_effects(model(boards), holds, positions) for model in models]
    table = [
        {"concept": one.name, "id": one.id, "effects": own}
        for one, *own in zip(concepts, *effects, strict=True)
        if own[0]
    ]
    tags = teacher.games.tags(row)
    figures: dict[str, Any] = {
        "models": [model.name for model in models],
        "positions": len(positions),
        "game": f"{tags.get('White', '?')} – {tags.get('Black', '?')}, {tags.get('Result', '*')}",
        "along": [model(along).tolist() for model in models],
        "saliency": [
            {
                "model": model.name,
                "fen": fen,
                "side": "White" if own else "Black",
                "reward": reward,
                "squares": squares,
            }
            for model in models
            for fen, own, reward, squares in zip(
                shown.fens(), white, *(x.tolist() for x in saliency(model, shown, white)), strict=True
            )
        ],
        "concepts": sorted(table, key=lambda row: min(effect["p"] for effect in row["effects"])),
        "agreement": np.nan_to_num(
            np.corrcoef([[effect["mean"] for effect in own if effect] for own in effects])
        ).tolist()
        if len(models) > 1 and len(table) > 2
        else None,
    }
    with plots.figure(folder / "along.png", columns=2, panel=(5.6, 2.8), sharey=True) as (panels,):
        for axes, side, own in zip(
            panels, ("White", "Black"), (~along.white_to_move, along.white_to_move), strict=True
        ):
            for model, rewards in zip(models, figures["along"], strict=True):
                axes.plot(
                    (along.ply[own] + 1) // 2, np.array(rewards)[own], ".-", label=model.name, linewidth=1
                )
            axes.set(xlabel="move", title=f"after {side}'s moves", ylim=(-1.05, 1.05))
        plots.legend(panels[0])
    write_json(
        folder / "explanation.json",
        envelope("reward-explanation", 1, {**teacher.origin, "seed": seed}) | figures,
    )

    def heat(own: dict[str, Any]) -> Any:
        return heat_diagram(
            (np.array(own["squares"]) - min(own["squares"])).tolist(), chess.Board(own["fen"]).piece_map()
        )

    write_page(
        folder / "explanation.html",
        Path(__file__).with_name("explanation.html"),
        folder=folder,
        heat=heat,
        **figures,
    )
    return figures
