"""A release's evaluations, clocks, analysis and rewards of any concepts. All work in the current folder."""

from pathlib import Path

from released_files import outline, untrain
from released_studies import command, keep_sample

import tabiya
from tabiya.engines.cache import AnalysisCache

ANNOTATED = "1. f3 { [%eval -0.61] [%clk 1:30:00] } e5 { [%clk 0:02:59.9] } 2. g4 { [%eval #-1] } Qh4# 0-1\n"
SETTINGS = {"engine": "an engine", "depth": 3}


def store_analysis():
    Path("games.pgn").write_text(ANNOTATED)
    command("import", "games.pgn", "-o", "corpus")
    AnalysisCache(Path("analysis.sqlite"), SETTINGS).put({"a position": [[17, [796, 2356]]]})


def read_analysis():
    positions = tabiya.read_games("corpus").positions()
    return {
        "evaluations": list(map(str, positions.evals)),
        "clocks": list(map(str, positions.clocks())),
        "cached": AnalysisCache(Path("analysis.sqlite"), SETTINGS).get(["a position", "another"]),
    }


def store_mixed_reward():
    threat = tabiya.Motif("attack on a pawn", (tabiya.Pattern.parse("[move.attacks=bP]"),), "white")
    teacher = tabiya.Teacher.of(keep_sample(12, 20))
    tabiya.train_concept_reward(teacher, "mixed.model", concepts=["[move.piece=wN]", threat])
    untrain(Path("mixed.model"))
    outline("mixed.model")


def read_mixed_reward():
    reward, positions = (
        tabiya.load_reward("mixed.model"),
        tabiya.read_games("games.pgn").positions(ply="8-15"),
    )
    return {
        "weights": reward.to_frame()[["pattern", "weight"]].to_numpy(),
        "rewards": reward(tabiya.Boards.of(positions[:16])),
    }
