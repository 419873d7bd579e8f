"""The formations that name structures, each on the position that its opening gives."""

import chess
import pytest
from support import needs_prolog

import tabiya
from tabiya.structures.names import FORMATIONS, StructureSketch, names_of, opening_of

SICILIAN = "e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3"
KINGS_INDIAN = "d4 Nf6 c4 g6 Nc3 Bg7 e4 d6 Nf3 O-O Be2"
SPANISH = "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 Re1 b5 Bb3 d6 c3 O-O h3 Bb7 d4"
PANOV = "e4 c6 d4 d5 exd5 cxd5 c4 Nf6 Nc3 e6"
# The lines are model-written.
LINES = {
    "caro_formation(black)": "e4 c6 d4 d5 Nc3 dxe4 Nxe4 Bf5 Ng3 Bg6 Nf3 e6",
    "slav_formation(black)": "d4 d5 c4 c6 Nf3 Nf6 Nc3 dxc4 a4 Bf5 e3 e6 Bxc4",
    "dragon_formation(black)": f"{SICILIAN} g6",
    "najdorf_formation(black)": f"{SICILIAN} a6 Be2 e5 Nb3 Be7 Nd5 Nxd5 exd5",
    "closed_sicilian(black)": "e4 c5 Nc3 Nc6 g3 g6 Bg2 Bg7 d3 d6",
    "open_kings_indian(black)": f"{KINGS_INDIAN} e5 O-O exd4 Nxd4",
    "rauzer_formation(black)": f"{KINGS_INDIAN} e5 dxe5 dxe5",
    "kings_indian_open_c_file(white)": f"{KINGS_INDIAN} e5 d5 c6 O-O cxd5 cxd5",
    "czech_benoni(black)": "d4 Nf6 c4 c5 d5 e5 Nc3 d6 e4",
    "symmetrical_benoni(black)": f"{KINGS_INDIAN} c5 d5 e6 O-O exd5 exd5",
    "benko_structure(black)": "d4 Nf6 c4 c5 d5 b5 cxb5 a6 bxa6 Bxa6 Nc3 d6",
    "grunfeld_centre(white)": "d4 Nf6 c4 g6 Nc3 d5 cxd5 Nxd5 e4 Nxc3 bxc3",
    "panov_chain(white)": f"{PANOV} c5",
    "winawer_structure(white)": "e4 e6 d4 d5 Nc3 Bb4 e5 c5 a3 Bxc3+ bxc3",
    "french_outpost(white)": "e4 e6 d4 d5 Nc3 Nf6 e5 Nfd7 f4 c5 Nf3 cxd4 Nxd4",
    "french_backward_pawn(black)": "e4 e6 d4 d5 e5 c5 c3 cxd4 cxd4 f6 exf6 Nxf6",
    "kings_indian_attack(white)": "e4 e6 d3 d5 Nd2 c5 e5",
    "samisch_structure(white)": "d4 Nf6 c4 e6 Nc3 Bb4 a3 Bxc3+ bxc3",
    "spanish_centre(white)": SPANISH,
    "spanish_chain(white)": f"{SPANISH} Re8 d5",
    "berlin_structure(black)": "e4 e5 Nf3 Nc6 Bb5 Nf6 O-O Nxe4 d4 Nd6 Bxc6 dxc6 dxe5",
    "isolated_pawn_couple(white)": f"{PANOV} cxd5 Nxd5 Nf3 Nxc3 bxc3",
    "rival_majorities(white)": "e4 e6 d4 d5 Nc3 dxe4 Nxe4 c5 dxc5 Qa5+ c3 Bxc5",
    "exchange_slav": "d4 d5 c4 c6 cxd5 cxd5",
    "exchange_french": "e4 e6 d4 d5 exd5 exd5",
    "open_c_and_d_files": "d4 d5 c4 dxc4 e3 c5 Bxc4 e6 dxc5 Bxc5",
}


def board_after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


@needs_prolog
def test_each_opening_is_named_after_its_formation_in_both_colours():
    pattern, boards = tabiya.Pattern.parse("[wdp=4]"), list(map(board_after, LINES.values()))
    names = names_of(
        [StructureSketch(pattern, board.fen(), (), None) for board in boards + [b.mirror() for b in boards]]
    )
    rules = tabiya.Rules.read()
    assert [name.formation for name in names] == [*LINES, *(rules[id_].mirrored().id for id_ in LINES)]
    assert len({name.name for name in names}) == len(names)
    assert set(FORMATIONS) <= {concept.id.split("(")[0] for concept in rules.concepts}


@needs_prolog
def test_a_formation_does_not_hold_at_the_start_of_its_opening():
    rules = tabiya.Rules.read()
    for id_, moves in LINES.items():
        early = board_after(" ".join(moves.split()[:4]))
        assert rules[id_].evaluate(tabiya.Positions.from_fens([early, board_after(moves)])).tolist() == [
            False,
            True,
        ]


@pytest.mark.parametrize(
    ("eco", "name"),
    [
        ("A00", "Irregular opening"),
        ("B99", "Najdorf Sicilian"),
        ("C42a", "Petroff"),
        ("D85", "Grünfeld"),
        ("?", None),
    ],
)
def test_openings_by_their_codes(eco, name):
    assert opening_of(eco) == name
