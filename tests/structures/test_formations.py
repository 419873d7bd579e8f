"""The formations that name structures, each on the position that its opening gives."""

from itertools import combinations

import pytest
from scripted_games import board_after
from support import needs_prolog

import tabiya
from tabiya.structures.atlas import chapters_named, places_named
from tabiya.structures.chapter_parts import Share
from tabiya.structures.chapters import NamedStructure
from tabiya.structures.formations import formation_on, named_formations
from tabiya.structures.names import StructureSketch, names_of, namesake_share, opening_of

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
    "closed_sicilian(white)": "e4 c5 Nc3 Nc6 g3 g6 Bg2 Bg7 d3 d6",
    "open_kings_indian(black)": f"{KINGS_INDIAN} e5 O-O exd4 Nxd4",
    "rauzer_formation(black)": f"{KINGS_INDIAN} e5 dxe5 dxe5",
    "kings_indian_open_c_file(white)": f"{KINGS_INDIAN} e5 d5 c6 O-O cxd5 cxd5",
    "czech_benoni(black)": "d4 Nf6 c4 c5 d5 e5 Nc3 d6 e4",
    "symmetrical_benoni(black)": f"{KINGS_INDIAN} c5 d5 e6 O-O exd5 exd5",
    "benko_structure(black)": "d4 Nf6 c4 c5 d5 b5 cxb5 a6 bxa6 Bxa6 Nc3 d6",
    "grunfeld_centre(white)": "d4 Nf6 c4 g6 Nc3 d5 cxd5 Nxd5 e4 Nxc3 bxc3 c5",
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


def named(moves, side=None, openings=(), pattern=None):
    board = board_after(moves)
    pattern = tabiya.Pattern(pattern) if pattern else formation_on(board).shape.pattern()
    return StructureSketch(
        pattern, board.fen(), tuple(Share(name, 1, share) for name, share in openings), side
    )


def test_each_opening_has_its_formation_in_both_colours():
    for id_, moves in LINES.items():
        board, turned = board_after(moves), {"(white)": "(black)", "(black)": "(white)"}
        assert formation_on(board).concept == id_
        assert formation_on(board.mirror()).concept == id_[:-7] + turned.get(id_[-7:], id_[-7:])


def test_no_two_formations_overlap_in_any_colours():
    for first, second in combinations(named_formations(), 2):
        assert first.name != second.name
        assert not first.shape.overlaps(second.shape) and not first.shape.overlaps(second.shape.mirrored())
    for formation in named_formations():
        is_alike = formation.shape.overlaps(formation.shape.mirrored())
        assert is_alike == formation.shape.is_symmetrical == (formation.owner is None)


@needs_prolog
def test_the_library_has_every_concept_that_a_formation_names():
    known = {concept.id for concept in tabiya.Rules.read().concepts}
    assert {formation.concept for formation in named_formations()} <= known | {""}


def test_a_name_is_not_given_to_pawns_that_belie_it():
    no_e_pawn = "d4 d5 c4 e6 cxd5 exd5 e4 c6 Nc3 Nf6 exd5 Nxd5 Nxd5 Qxd5"
    assert formation_on(board_after(no_e_pawn)).name == "isolated queen's pawn"
    assert formation_on(board_after("d4 d5 c4 c6 e4 e6 cxd5 exd5 e5 f6 Nf3 fxe5 Nxe5")) is None
    assert formation_on(board_after(f"{SICILIAN} g6 Be2 e6")).name == "Scheveningen centre"


@pytest.mark.parametrize(
    ("line", "side", "name"),
    [
        ("closed_sicilian(white)", True, "With the Closed Sicilian formation"),
        ("winawer_structure(white)", False, "With the Winawer structure"),
        ("czech_benoni(black)", True, "Against the Czech Benoni wall"),
    ],
)
def test_the_player_of_an_opening_has_its_structure(line, side, name):
    assert names_of([named(LINES[line], side)])[0].name == name


PETROFF = "e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 Nc3 Nxc3 dxc3"
DOUBLED = "[wcp=2+3] & [wdp=0] & [wep=0] & [bcp=6|7] & [bdp=6|7] & [bep=0]"


@pytest.mark.parametrize(
    ("openings", "name"),
    [
        ([("Petroff", 0.8)], "Petroff with doubled c-pawns"),
        (
            [("Italian Game", 0.33), ("Closed Spanish", 0.3), ("Spanish", 0.27)],
            "Spanish with doubled c-pawns",
        ),
        ([("Petroff", 0.4)], "Doubled c-pawns with an open e-file"),
    ],
)
def test_an_opening_names_a_structure_only_with_half_of_its_games(openings, name):
    assert names_of([named(PETROFF, None, openings, DOUBLED)])[0].name == name


def centre(white, black, openings=()):
    """A sketch from each side's ranks on the c-, d- and e-files."""
    tests = [
        f"[{side}{file}p={ranks}]"
        for side, pawns in (("w", white), ("b", black))
        for file, ranks in zip("cde", pawns.split(), strict=True)
    ]
    shares = tuple(Share(name, 1, share) for name, share in openings)
    return StructureSketch(tabiya.Pattern(" & ".join(tests)), "4k3/8/8/8/8/8/8/4K3", shares, None)


def test_a_structure_that_no_book_names_is_named_by_two_features_at_most():
    sketches = {
        "Pawn on d4 against a small centre": centre("2|3|4 4 0", "0 6|7 6|7"),
        "Pawn on d4 with an open c-file": centre("0 4 2|3", "0 6|7 6|7"),
        "Unopposed pawn on d4 with an open e-file": centre("2|3|4 4 0", "6|7 0 0"),
        "Unopposed pawn on d4 with a white e-pawn": centre("2|3|4 4 2|3", "5|6|7 0 6|7"),
        "King's pawn against a queen's pawn": centre("2|3|4 0 2|3", "6|7 6|7 0"),
        "Twin isolated d-pawns": centre("0 4 0", "0 5 0"),
    }
    assert [name.name for name in names_of(list(sketches.values()))] == list(sketches)


def test_in_games_of_one_opening_the_names_do_not_all_begin_with_it():
    centres = [("0 5 0", "5 0 0"), ("0 6 0", "5 0 0"), ("0 5 4", "5 0 5"), ("0 5 0", "0 6|7 0")]
    names = names_of([centre(*pawns, [("Modern Benoni", 1)]) for pawns in centres])
    assert names[1].name == "Passed pawn on d6 with an open e-file"
    assert not any("Benoni" in name.name for name in names)


@pytest.mark.parametrize(
    ("name", "share"),
    [("Exchange French structure", 0.2), ("French chain", 0.5), ("Petroff centre", 0.4), ("Hedgehog", None)],
)
def test_the_share_of_the_opening_that_a_structure_is_named_after(name, share):
    openings = [Share("Petroff", 4, 0.4), Share("Advance French", 3, 0.3), Share("Exchange French", 2, 0.2)]
    assert namesake_share(name, openings) == share


def test_structures_that_would_share_a_name_say_what_differs():
    sketches = [
        named(PETROFF, None, [("Petroff", 1)], DOUBLED),
        named(f"{PETROFF} d5", None, [("Petroff", 1)], DOUBLED.replace("bdp=6|7", "bdp=5")),
    ]
    assert [name.name for name in names_of(sketches)] == [
        "Petroff with doubled c-pawns and an unopposed d-pawn",
        "Petroff with doubled c-pawns and an unopposed pawn on d5",
    ]


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("Grunfeld", "Grünfeld centre"),
        ("iqp", "isolated queen's pawn"),
        ("minority attack", "Carlsbad structure"),
        ("Najdorf", "Najdorf formation"),
        ("Saemisch", "Sämisch doubled pawns"),
    ],
)
def test_a_structure_is_found_by_its_other_names(words, name):
    names, aliases = zip(
        *((formation.name, formation.aliases) for formation in named_formations()), strict=True
    )
    assert names[places_named(words, names, aliases)[0]] == name


def test_a_chapter_is_picked_by_another_name_unless_that_fits_several():
    chapters = [
        NamedStructure(
            pattern=formation.shape.pattern(), title=formation.name, aliases=formation.aliases
        ).bare()
        for formation in named_formations()
    ]
    for words, name in (("IQP", "isolated queen's pawn"), ("Carlsbad", "Carlsbad structure")):
        assert [chapter.name for chapter in chapters_named(words, chapters)] == [name]
    assert chapters_named("Budapest", chapters) == []
    with pytest.raises(tabiya.InputError, match="fits 4 chapters: Benoni chain; "):
        chapters_named("Benoni", chapters)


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
