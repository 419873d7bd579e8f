import re
from pathlib import Path

import chess.pgn
import pytest
from support import games_in, needs_program, needs_prolog

import tabiya
from tabiya.study.annotation import annotate

OWN = """[White "Al <b>"]
[Black "Bo"]
[Custom "kept"]

{ Intro </script> } 1. e4! { [%clk 0:05:00] my [%cal Ge2e4] move } e5 $10
2. Bc4 (2. Nf3 { main } Nc6 (2... d6 $6)
3. Bb5) 2... Nc6 3. Qh5 Nf6 { oops } (3... Qe7 4. Nf3) 4. Qxf7# 1-0

[White "Cy"]
[FEN "r3k3/7p/8/3N4/8/8/P7/4K3 b - - 0 30"]

30... h6 31. a3 *

[White "Di"]

*
"""
FORKED = '[FEN "r3k3/7p/8/3N4/8/8/P7/4K3 w - - 0 30"]\n\n30. Nc7+ Kd7 31. Nxa8 h5 *\n'


def annotated(path, text, engine="stockfish", **options):
    path.write_text(text)
    return annotate(tabiya.read_games(path), engine, depth=5, workers=1, **options)


@pytest.fixture(scope="module")
def commentary(tmp_path_factory):
    return annotated(tmp_path_factory.mktemp("own") / "own.pgn", OWN)


def holds_all_of(new, old):
    """Whether a node of python-chess has the comments, glyphs and variations of another, in their order."""
    return (
        new.move == old.move
        and new.comments[: len(old.comments)] == old.comments
        and new.nags >= old.nags
        and len(new.variations) >= len(old.variations)
        and all(map(holds_all_of, new.variations, old.variations))
    )


@needs_program("stockfish")
def test_the_users_tags_comments_glyphs_and_variations_are_all_kept(commentary):
    for new, old in zip(games_in(commentary.pgn()), games_in(OWN), strict=True):
        assert not new.errors and holds_all_of(new, old)
        assert old.headers.items() <= new.headers.items()


@needs_program("stockfish")
def test_a_blunder_gets_its_glyph_cause_arrows_and_better_line(commentary):
    node = games_in(commentary.pgn())[1].next()
    assert chess.pgn.NAG_BLUNDER in node.nags
    assert "allows a fork: 31.Nc7+ forks the king and the rook on a8" in " ".join(node.comments[0].split())
    assert (chess.C7, chess.A8, "red") in [(arrow.tail, arrow.head, arrow.color) for arrow in node.arrows()]
    assert node.parent.variations[1].move.uci() == commentary[1].mistakes[0].best != "h7h6"
    assert node.variations[1].san() == "Nc7+"


@needs_program("stockfish")
def test_annotating_again_replaces_the_notes_but_not_what_the_user_has_changed(commentary, tmp_path):
    once = commentary.pgn()
    assert annotated(tmp_path / "once.pgn", once).pgn() == once
    rewritten = "\n\n".join(map(str, games_in(once))).replace("} { Blunder", "Blunder")
    again = annotated(tmp_path / "rewritten.pgn", rewritten).pgn()
    assert again.count("[%tabiya") == once.count("[%tabiya") and "oops" in again
    edited = re.sub(r"(\(\s+31\. Nc7\+)", r"\1 { I saw it }", once.replace("Blunder", "Howler", 1))
    again = annotated(tmp_path / "edited.pgn", edited).pgn()
    assert "Howler" in again and "I saw it" in again


@needs_program("stockfish")
def test_the_command_gives_each_games_mistakes_in_input_order(cli):
    Path("own.pgn").write_text(OWN)
    found = cli("annotate", "own.pgn", "--depth", 5, "--workers", 1, "-o", "out.pgn", "--json")["games"]
    causes = [
        [(each["played"], each["missed"], each["allowed"]) for each in game["mistakes"] if each["loss"] > 15]
        for game in found
    ]
    assert causes == [[("g8f6", [], ["checkmate"])], [("h7h6", [], ["fork"]), ("a2a3", ["fork"], [])], []]
    assert found[1]["mistakes"][1]["best"] == "d5c7" and len(games_in(Path("out.pgn").read_text())) == 3
    assert "was not found" in cli("annotate", "own.pgn", "--engine", "no-such-engine", status=1).stderr


def test_variations_on_a_closing_null_move_stay_on_it(tmp_path):
    text = "1. e4 e5 2. Nf3 Z0 (2... Nc6 3. Bb5) (2... d6) *"
    with pytest.warns(tabiya.TabiyaWarning):
        once = annotated(tmp_path / "null.pgn", text, None).pgn()
        assert annotated(tmp_path / "once.pgn", once, None).pgn() == once
    (new,), (old,) = games_in(once), games_in(text)
    assert not new.errors and holds_all_of(new, old)


def test_without_an_engine_played_tactics_and_evals_are_told_and_so_is_what_is_lacking(tmp_path, monkeypatch):
    def missing(*_):
        raise tabiya.MissingDependencyError("not installed")

    monkeypatch.setattr("tabiya.engines.uci.find_program", missing)
    monkeypatch.setattr(tabiya.Rules, "read", missing)
    with pytest.warns(tabiya.TabiyaWarning):
        found = annotated(tmp_path / "games.pgn", FORKED + "\n1. e4 {[%eval 0]} a5 {[%eval 3]} *")
    assert ["Stockfish" in lack for lack in found.lacking] == [True] and found.engine is None
    assert [(each.move, each.names) for each in found[0].tactics] == [("d5c7", ["fork"])]
    assert found[0].stages[0].name == "ending of knight against rook" and not found[0].mistakes
    (blunder,) = found[1].mistakes
    assert (blunder.played, blunder.best, blunder.missed, blunder.allowed) == ("a7a5", None, [], [])


@needs_prolog
@needs_program("stockfish")
def test_the_users_rules_give_causes_remarks_and_advice(tmp_path):
    rules = tabiya.Rules.parse(
        "concept(early_queen(Side), P) :- has(P, Side, [queen-h5]).\n"
        "concept(f7_shot(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.on=f7] & [move.checks=yes]').\n"
        'if early_queen(Side) then "Watch {f7}.".'
    )
    found = annotated(tmp_path / "own.pgn", OWN, rules=rules)
    assert found[0].mistakes[-1].allowed == ["f7_shot", "checkmate"]
    comments = [" ".join(" ".join(node.comments).split()) for node in games_in(found.pgn())[0].mainline()]
    assert [step for step, text in enumerate(comments) if "Advice" in text] == [4]
    assert "Early queen (White). Advice for White: Watch (f7)." in comments[4]


@needs_program("stockfish")
def test_the_page_plays_the_game_and_its_better_lines_and_shows_text_as_text(commentary, page, tmp_path):
    commentary.save(tmp_path / "games.html")
    page.goto((tmp_path / "games.html").as_uri())
    assert "“Intro </script>”" in page.inner_text(".moves") and "Al <b>" in page.inner_text("#game")
    page.select_option("#game", "2")
    page.click("text=Next mistake")
    assert page.locator('[data-arrow="Rc7a8"]').count() == 1 and page.locator(".chart circle").count() == 2
    page.click(".line:has-text('Refutation') button")
    page.keyboard.press("ArrowRight")
    board = chess.Board("r3k3/7p/8/3N4/8/8/P7/4K3 b - - 0 30")
    for move in ("h7h6", *commentary[1].mistakes[0].refutation[:2]):
        board.push_uci(move)
    assert page.get_attribute(".board svg", "aria-label") == board.board_fen()
