"""The suite that every strategy passes: those in the table, the control, and two of a user's."""

import random
from contextlib import suppress

import chess
import numpy as np
import pytest
from support import BENONI_FEN, ODD_FENS, slow_attributes, slow_holds

import tabiya
from tabiya import Pattern, Question, Questioner
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.questions.beliefs import Belief
from tabiya.questions.knowledge import Knowledge
from tabiya.questions.strategies.protocol import FittedBelief, StoredBelief, Strategy
from tabiya.questions.strategies.table import STRATEGIES


class MarkovBelief(Belief):
    """Each attribute depends on the one before it."""

    order = np.arange(32)

    def __init__(self, counts):
        self.counts = counts  # by step, the previous code, and the code

    def logits(self, codes, step, plies):
        previous = codes[:, step - 1] if step else np.zeros(len(codes), int)
        return np.log(self.counts[step, previous] + 0.02)


class MarkovStrategy(Strategy):
    def fit(self, positions, options):
        codes, counts = positions.codes[:, :32], np.zeros((32, 65, 65), np.int32)
        previous = np.pad(codes[:, :-1], ((0, 0), (1, 0)))
        np.add.at(counts, (np.arange(32), previous, codes), 1)
        return FittedBelief(MarkovBelief(counts), {"order": 1})

    def save(self, belief):
        return StoredBelief(arrays={"counts": belief.counts})

    def load(self, stored):
        return MarkovBelief(stored.arrays["counts"])


class ScanQuestioner(Questioner):
    """It goes through the squares in turn, and tries each piece on those that are not empty."""

    def dialogue(self):
        for square, name in enumerate(chess.SQUARE_NAMES):
            if (yield Question(Pattern.parse(f"[{name}=-]"), 0.5)):
                continue
            *others, found = "NBRQKnbrqk" if name[1] in "18" else "PNBRQKpnbrqk"
            for letter in others:
                value = ("w" if letter.isupper() else "b") + letter.upper()
                if (yield Question(Pattern.parse(f"[{name}={value}]"), 0.5)):
                    found = letter
                    break
            self.extras[square] = chess.Piece.from_symbol(found)


class ScanStrategy(Strategy):
    def fit(self, positions, options):
        return FittedBelief(None)

    def save(self, belief):
        return StoredBelief()

    def load(self, stored):
        return None

    def questioner(self, belief, frequencies, ply):
        return ScanQuestioner()


CUSTOM = {"markov": MarkovStrategy(), "scan": ScanStrategy()}


@pytest.fixture(scope="module", autouse=True)
def custom_strategies():
    for name, strategy in CUSTOM.items():
        STRATEGIES.add(name, strategy)
    yield
    for name in CUSTOM:
        STRATEGIES.remove(name)


@pytest.fixture(scope="module", params=[*STRATEGIES, "control", *CUSTOM])
def model(request, models, sample):
    return models.get(request.param) or tabiya.learn(sample, request.param, holdout=0.2)


def dialogue(model, board):
    """The board that is found, and the answers, which come from python-chess."""
    questioner, values, facts = model.questioner(), slow_attributes(board), []
    while question := questioner.ask():
        facts.append((question.pattern, slow_holds(question.pattern, values)))
        questioner.tell(facts[-1][1])
    return questioner.board(), facts


def test_every_board_is_found_exactly_however_strange(model, random_games):
    for board in [*map(chess.Board, ODD_FENS), *(game.end().board() for game in random_games[::12])]:
        found, facts = dialogue(model, board)
        assert found.board_fen() == board.board_fen()
        assert max(len(pattern) for pattern, _ in facts) <= (1 if model.strategy == "nilpattern" else 8)
        assert len(dict(facts)) == len(facts)


@pytest.mark.parametrize("fen", [BENONI_FEN, ODD_FENS[1], ODD_FENS[3]])
def test_the_answers_leave_no_neighbouring_board(model, fen):
    """A questioner that stopped at a likely guess would fail this."""
    board = chess.Board(fen)
    _, facts = dialogue(model, board)
    rng, pieces = random.Random(0), [None, *map(chess.Piece.from_symbol, "PNBRQpnbrq")]
    for _ in range(250):
        other, origin = board.copy(), rng.choice(list(board.piece_map()))
        piece = other.remove_piece_at(origin) if rng.random() < 0.6 else rng.choice(pieces)
        other.set_piece_at(rng.choice(chess.SQUARES), piece)
        with suppress(tabiya.InputError):
            tabiya.Positions.from_fens([other.board_fen()])
            values = slow_attributes(other)
            differs = any(slow_holds(pattern, values) != answer for pattern, answer in facts)
            assert differs or other.board_fen() == board.board_fen()


def test_a_saved_model_asks_the_same_questions(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = tabiya.load_model(tmp_path / "m")
    before, after = (tabiya.reconstruct(each, BENONI_FEN) for each in (model, loaded))
    assert [turn.question for turn in before.turns] == [turn.question for turn in after.turns]
    assert after.exact and np.array_equal(loaded.seen, model.seen)
    assert loaded.provenance == {"tabiya": tabiya.__version__, **model.provenance}


def test_the_answers_probabilities_multiply_to_the_boards(model, sample):
    """So the belief is exact; and questions near one half keep the count near the bits."""
    positions = sample[:8]
    if model.belief is None:
        with pytest.raises(tabiya.InputError, match=f"the {model.strategy} strategy keeps no probability"):
            model.bits(positions)
        return
    bits, counts = [], []
    for row in range(len(positions)):
        turns = tabiya.reconstruct(model, positions.fen(row)).turns
        yes = np.array([turn.question.probability for turn in turns])
        bits.append(-np.log2(np.where([turn.answer for turn in turns], yes, 1 - yes)).sum())
        counts.append(len(turns))
    assert bits == pytest.approx(model.bits(positions), abs=0.02)
    assert np.mean(counts) == pytest.approx(np.mean(bits), abs=1.5)


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
def test_any_answers_end_in_a_board_or_a_contradiction(model, share):
    questioner, rng, asked = model.questioner(), random.Random(1), 0
    with suppress(tabiya.ContradictionError):
        while questioner.ask() and asked < 3000:
            questioner.tell(rng.random() < share)
            asked += 1
    assert 5 < asked < 3000


def test_a_person_can_take_an_answer_back(model):
    session, board = tabiya.Session(model), chess.Board(BENONI_FEN)
    values = slow_attributes(board)
    session.answer(not slow_holds(session.question.pattern, values))
    session.undo()
    while session.question:
        session.answer(slow_holds(session.question.pattern, values))
    assert session.questioner.pieces() == board.piece_map()


@pytest.mark.parametrize("strategy", [*STRATEGIES, *CUSTOM])
def test_tracked_positions_are_reconstructed(random_file, strategy):
    positions = tabiya.read_games(random_file).positions(move=60, identity="tracked")
    assert tabiya.evaluate(tabiya.learn(positions, strategy), positions, unseen=False).exact.all()


def test_the_commands_take_a_strategy_that_was_added(cli):
    learned = cli("learn", SAMPLE_PATH, "--strategy", "markov", "-o", "m", "--json")
    assert (learned["strategy"], learned["positions"], learned["made"]["order"]) == ("markov", 400, 1)
    assert cli("reconstruct", "m", "--fen", BENONI_FEN, "--json")["board"] == BENONI_FEN.split()[0]


def test_a_file_of_an_unknown_strategy_says_to_add_it(sample, tmp_path):
    STRATEGIES.add("gone", ScanStrategy())
    tabiya.learn(sample, "gone").save(tmp_path / "m")
    STRATEGIES.remove("gone")
    with pytest.raises(tabiya.InputError, match=r"m: 'gone' is no strategy.* add it to tabiya\.STRATEGIES"):
        tabiya.load_model(tmp_path / "m")


@pytest.mark.parametrize("stored", [StoredBelief({"ply": 1}), StoredBelief(arrays={"seen": np.zeros(1)})])
def test_a_strategy_cannot_overwrite_what_the_model_stores(sample, tmp_path, monkeypatch, stored):
    monkeypatch.setattr(CUSTOM["scan"], "save", lambda belief: stored)
    with pytest.raises(tabiya.InputError, match="a name that the model uses"):
        tabiya.learn(sample, "scan").save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_options_that_a_strategy_does_not_read_are_named(cli, sample):
    with pytest.raises(tabiya.InputError) as refusal:
        tabiya.learn(sample, "markov", minutes=1)
    assert str(refusal.value) == '`start` and `minutes` are for `strategy="neural"`.'
    refused = cli("learn", SAMPLE_PATH, "--minutes", 1, "-o", "m", status=1)
    assert refused.stderr.splitlines()[-1] == "--from and --minutes are for --strategy neural."
    assert cli("learn", SAMPLE_PATH, "--move", 21, "--max-length", 2, "-o", "m").stderr.splitlines()[0] == (
        "--strategy nilpattern uses no lists and mines nothing, so those options have no effect."
    )


def test_nilpatterns_go_likeliest_first_and_never_ask_what_is_settled(models, sample, sample_rows):
    for row in range(2):
        _, facts = dialogue(models["nilpattern"], sample.board(row))
        knowledge = Knowledge()
        for pattern, answer in facts:
            assert knowledge.verdict(pattern) is None
            knowledge.learn(pattern, answer)
    share = np.mean([slow_holds(facts[0][0], row) for row in sample_rows])
    assert share == pytest.approx(
        max(values[0][1] for name, values in tabiya.nilpatterns(sample).items() if values and "X" not in name)
        / 400,
        abs=0.02,
    )
