"""Files as a release stored them, in `released/`, each set with what that release read from them.

Before a format changes, keep a set with `python tests/releases.py tests/released/N`. No trained weight is
kept: a weights file is an outline of its header and its arrays, which `restore` fills with fixed numbers.
"""

import gzip
import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import safetensors.numpy
from nets import write_net
from support import BENONI_FEN

import tabiya
from tabiya.centaur.matches import read_matches
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.rewards.encoding import observations
from tabiya.rewards.networks import outputs

KING = "rel(bK,[bkB,bgp])."


def _outline(path):
    with safetensors.safe_open(path, "numpy") as file:
        header = file.metadata()
    arrays = {name: [str(x.dtype), x.shape] for name, x in safetensors.numpy.load_file(path).items()}
    path.with_suffix(".outline").write_text(json.dumps({"header": header, "arrays": arrays}) + "\n")
    path.unlink()


def _fixed(name, dtype, shape):
    numbers = 0.1 * np.sin(np.arange(np.prod(shape)) ** 2 % 997 + sum(name.encode()))
    return (numbers + name.endswith(("running_var", "norm.weight", ".1.weight"))).astype(dtype).reshape(shape)


def store():
    """Fill the working directory."""
    first_games = gzip.decompress(SAMPLE_PATH.read_bytes()).decode().split("[Event ")[1:13]
    Path("games.pgn").write_text("".join(f"[Event {game}" for game in first_games))
    tabiya.import_games(games := tabiya.read_games("games.pgn"), "corpus")
    positions, lists = games.positions(move=21), tabiya.RelevanceLists.parse(KING)
    tabiya.mine(positions, lists, min_support=0.25).save("concepts.json")
    (counted := tabiya.learn(positions, "nilpattern")).save("nilpattern.json")
    tabiya.learn(positions, "chunks", lists=lists).save("chunks.json")
    chunks = json.loads(Path("chunks.json").read_text())
    chunks["biases"] = (np.indices(np.shape(chunks["biases"])).sum(0) % 3).tolist()
    for concept in chunks["concepts"]:
        concept["weights"] = list(range(1, len(concept["weights"]) + 1))
    Path("chunks.json").write_text(json.dumps(chunks, separators=",:") + "\n")
    session = tabiya.Session(counted)
    for answer in (True, False, True):
        session.answer(answer)
    session.save("session.json")
    tabiya.Quiz(BENONI_FEN, title="Ján – Zoë", asked=[tabiya.Pattern.parse("[bK=g8]")]).save("quiz.json")
    team = [write_net(Path(f"net{seed}.pb.gz"), seed=seed) for seed in (0, 1)]
    setup = tabiya.Setup(team=tuple(map(str, team)))
    tabiya.play_match(setup, "random", [BENONI_FEN], 2, ".")
    tabiya.learn(positions, "neural").save("neural.model")
    tabiya.train_manager(setup, "manager.model", tabiya.Plan(minutes=0.02))
    settings = tabiya.RewardSettings(minutes=0.02, blocks=1, filters=8)
    tabiya.train_reward(tabiya.Teacher.of(games), "reward.model", settings)
    for path in Path().glob("*.model"):
        _outline(path)
    for path in [*team, *Path().glob("*.pgn"), Path("corpus/_lock")]:
        path.unlink()


def restore(release, folder):
    shutil.copytree(release, folder, dirs_exist_ok=True)
    for path in folder.glob("*.outline"):
        outline = json.loads(path.read_text())
        arrays = {name: _fixed(name, *form) for name, form in outline["arrays"].items()}
        safetensors.numpy.save_file(arrays, path.with_suffix(".model"), outline["header"])
    return folder


def read(folder):
    """What the files say, as (what must be equal, what must be close)."""
    positions = tabiya.read_games(folder / "corpus").positions(move=21)
    boards, rows = tabiya.Boards.of(positions[np.arange(3)]), range(len(positions))
    models = [tabiya.load_model(folder / name) for name in ("nilpattern.json", "chunks.json", "neural.model")]
    quiz, reward = tabiya.Quiz.load(folder / "quiz.json"), tabiya.load_reward(folder / "reward.model")
    session = tabiya.Session.load(folder / "session.json", models[0])
    observed = observations(boards, boards.white_to_move)
    equal = {
        "corpus": [(positions.fen(row), dict(positions.tags(row))) for row in rows],
        "concepts": [
            (one.id, one.count, one.score) for one in tabiya.read_concepts(folder / "concepts.json")
        ],
        "counts": [[(n, int(x)) for n, x in enumerate(one.counts.ravel()) if x][:40] for one in models],
        "seen": models[1].has_seen(positions).tolist(),
        "session": [(str(pattern), answer) for pattern, answer in session.facts],
        "quiz": [quiz.fen, quiz.title, [(str(pattern), answer) for pattern, answer in quiz.facts]],
        "matches": [(one.name, [vars(game) for game in one.games]) for one in read_matches(folder)],
    }
    close = {
        "chunks": models[1].bits(positions),
        "neural": models[2].bits(positions),
        "manager": tabiya.load_manager(folder / "manager.model").leanings(boards),
        "reward": reward(boards),
        "policy": outputs(reward.policy, observed)[0, ::500],
        "imitation": outputs(reward.imitation, observed)[0, ::500],
    }
    return json.loads(json.dumps([equal, {name: x.tolist() for name, x in close.items()}]))


if __name__ == "__main__":
    (target := Path(sys.argv[1]).absolute()).mkdir(parents=True)
    with chdir(target):
        store()
    with tempfile.TemporaryDirectory() as scratch:
        (target / "read.json").write_text(json.dumps(read(restore(target, Path(scratch)))) + "\n")
