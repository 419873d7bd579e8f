import numpy as np
import pytest
from planted_tactics import TACTICS, planted_games
from support import needs_prolog, write_games

import tabiya
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.motifs.combination_search import log_likelihood_ratio


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    games = [game for tactic in TACTICS for game in planted_games(tactic, 10)]
    return write_games(tmp_path_factory.mktemp("taught") / "taught.pgn", games)


@pytest.fixture(scope="module")
def learned(taught):
    with pytest.warns(tabiya.TabiyaWarning, match="No held-out score is possible"):
        return tabiya.learn_motif(tabiya.read_games(taught, tag="Themes=deflection"), beam=1)


def test_ten_examples_teach_a_combination_that_holds_with_other_pieces(learned, taught, tmp_path):
    assert isinstance(learned.motif, Combination) and learned.motif.name == "deflection"
    assert (learned.learned_examples, learned.score) == (10, None)
    assert tabiya.find(tabiya.read_games(taught), learned.motif).to_frame()["game"].tolist() == [
        *range(20, 30)
    ]
    (tmp_path / "other.pgn").write_text(
        '[FEN "8/8/4k3/3r4/5P2/8/8/3R2K1 w - - 0 1"]\n\n1. f5+ Kxf5 2. Rxd5+ Ke4 *\n'
    )
    assert tabiya.find(tabiya.read_games(tmp_path / "other.pgn"), learned.motif).games == 1


def test_it_is_saved_and_drawn(learned, tmp_path):
    for name in ("motif.json", "motif.html"):
        learned.save(tmp_path / name)
    (read,) = tabiya.read_concepts(tmp_path / "motif.json")
    assert (read.bare(), read.name, read.games) == (learned.motif, "deflection", 10)
    assert read.bare().diagram() and "<svg" in learned._repr_svg_()
    assert (tmp_path / "motif.html").read_text("utf-8").count('<article class="card"') == 1


@needs_prolog
def test_its_prolog_holds_where_it_does(learned, taught, tmp_path):
    learned.save(tmp_path / "motif.pl")
    positions, concepts = tabiya.read_games(taught).positions(), tabiya.read_concepts(tmp_path / "motif.pl")
    assert [concept.name for concept in concepts] == ["deflection (White)", "deflection (Black)"]
    assert (concepts.evaluate(positions).any(1) == learned.motif.evaluate(positions)).all()


def test_the_command_takes_ten_examples_and_gives_no_score(cli, taught):
    arguments = "motifs", "learn", taught, "--tag", "Themes=skewer", "--beam", 1
    found = cli(*arguments, "--json")
    assert (found["kind"], found["f1"], found["held_out"]["examples"]) == ("combination", None, 0)
    assert found["learned"] == {"examples": 10, "others": 40}
    assert found["patterns"][0] in cli(*arguments).output


def test_games_are_held_out_if_that_is_asked_and_patterns_can_be_insisted_on(taught):
    games = tabiya.read_games(taught, tag="Themes=fork")
    learned = tabiya.learn_motif(games, beam=1, holdout=0.3)
    assert learned.score.examples + learned.learned_examples == 10 and learned.score.f1.mean == 1
    assert len(learned.pattern_scores) == len(learned.forms)
    assert isinstance(tabiya.learn_motif(games, beam=1, combinations=False).motif, tabiya.Motif)


def test_a_rare_definition_counts_for_more_and_one_that_all_games_show_for_nothing():
    examples, others = np.ones(10, bool), np.arange(1_000)
    rare, common, universal = (
        log_likelihood_ratio(examples, others < count, 100) for count in (10, 300, 1_000)
    )
    assert rare > common > universal == 0
    assert log_likelihood_ratio(np.arange(10) < 1, others < 100, 100) < 0
