"""Advice and meanings are written as if Side were White, and mirrored for Black."""

import subprocess

import chess
import pytest
from support import needs_prolog

import tabiya
from tabiya.rules.clauses import concept_clause
from tabiya.rules.sources import for_black

HEDGEHOG = "r2qk2r/1b1nbppp/pp1ppn2/8/2PQP3/1PN2NP1/P4PBP/R1BR2K1 w kq - 0 1"
ISOLANI = "r1bq1rk1/pp2bppp/2n1pn2/8/3P4/2NB1N2/PP3PPP/R1BQ1RK1 w - - 0 1"
RULES = """
push :: if isolated_queens_pawn(Side) then "Play d4-d5, or Bxh7+.".
there :: if isolated_queens_pawn(Side) and {isolated(P, Side, S), atom_concat('Guard ', S, Text)} then Text.
fixed :: if {pawn(P, Side, d5)} then "Keep the pawn on d5.".
plain :: if isolated_queens_pawn(black) then "Black plays d5-d4.".
"""


@pytest.mark.parametrize(
    ("white", "black"),
    [
        ("Play Nf3-e5, Rad1 and exd5, then e8=Q+.", "Play Nf6-e4, Rad8 and exd4, then e1=Q+."),
        ("Stop ...b5: Black's dark squares are weak.", "Stop b4: White's light squares are weak."),
        (
            "The b1-h7 diagonal and the d-file, as in ECO E45.",
            "The b8-h2 diagonal and the d-file, as in ECO E45.",
        ),
    ],
)
def test_words_are_mirrored(white, black):
    assert for_black(white, "") == black


@needs_prolog
def test_advice_is_mirrored_for_black(tmp_path):
    rules, turned = tabiya.Rules.parse(RULES), chess.Board(ISOLANI).mirror()

    def advice(board):
        return [firing.advice for firing in tabiya.explain(rules, board).firings if firing.file == "<rules>"]

    assert advice(ISOLANI) == ["Play d4-d5, or Bxh7+.", "Guard d4"]
    assert advice(turned) == [
        "Play d5-d4, or Bxh2+.",
        "Guard d5",
        "Keep the pawn on d5.",
        "Black plays d5-d4.",
    ]
    positions = tabiya.Positions.from_fens([turned])
    assert rules.query("advice('Play d5-d4, or Bxh2+.', P)", positions).count == 1
    tabiya.export_prolog(positions, tmp_path / "facts.pl", rules=rules)
    goal = "position(_, P), advice('Play d5-d4, or Bxh2+.', P)"
    subprocess.run(
        ["swipl", "-g", goal, "-t", "halt", tmp_path / "facts.pl"], check=True, capture_output=True
    )


@needs_prolog
def test_blacks_meanings_and_proofs_name_the_squares_on_the_board(cli):
    printed = cli("rules", "explain", "--fen", HEDGEHOG).stdout
    assert "Pawns on a6, b6, d6 and e6 and no c-pawn, against a pawn on c4" in " ".join(printed.split())
    assert "pawn(P, black, a6)" in printed and "pawn(P, white, c4)" in printed and "a3" not in printed
    assert tabiya.Rules.read()["hedgehog(white)"].description.startswith("Pawns on a3, b3")


@needs_prolog
def test_a_meaning_that_was_written_for_black_stays():
    rules = tabiya.Rules.parse("% The king is on g8.\nconcept(home(black), P) :- at(P, bK, g8).")
    assert rules["home(black)"].description == "The king is on g8."
    assert rules["home(black)"].mirrored().description == "The king is on g1."


@needs_prolog
def test_a_named_motif_of_either_colour_has_a_concept_for_each():
    motif = tabiya.Motif("seventh", (tabiya.Pattern.parse("[wR.rank=7]"),))
    concepts = tabiya.Rules.parse(concept_clause("Seventh", motif)).own_concepts
    board = tabiya.Positions.from_fens(["6k1/8/8/8/8/8/r7/6K1 w - - 0 1"])
    holds = {concept.name: bool(concept.evaluate(board)[0]) for concept in concepts}
    assert holds == {"Seventh (White)": False, "Seventh (Black)": True}


@needs_prolog
def test_a_query_reads_a_tables_moves_if_its_goal_needs_them(cli, tmp_path):
    (tmp_path / "t.csv").write_text("FEN,Moves\nr3k3/8/8/3N4/8/8/8/4K3 w - - 0 1,d5c7 e8d7\n")
    assert (
        cli("rules", "query", "t.csv", "--goal", "concept(fork(white), P)", "--ply", "0-9", "--json")[
            "matches"
        ]
        == 1
    )
