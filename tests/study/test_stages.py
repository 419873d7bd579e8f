import chess
import numpy as np
import pytest

import tabiya
from tabiya.datasets.table import GameTable
from tabiya.datasets.variations import turned_boards
from tabiya.structures.formations import formation_on
from tabiya.study.endings import ending_names
from tabiya.study.played_plans import boards_along
from tabiya.study.stages import stages_of

KINGS_INDIAN = (
    "1. d4 Nf6 2. c4 g6 3. Nc3 Bg7 4. e4 d6 5. Nf3 O-O 6. Be2 e5 7. O-O Nc6 8. d5 Ne7 9. Ne1 Nd7 10. Be3 f5 "
    "11. f3 f4 12. Bf2 g5 13. a4 Ng6 14. a5 Nf6 15. c5 h5 16. Nd3 g4 17. b4 Rf7 *"
)


def test_a_game_is_told_from_the_named_formations_with_the_breaks_that_were_played(tmp_path):
    (tmp_path / "game.pgn").write_text(KINGS_INDIAN)
    ((opening, chain),) = stages_of(tabiya.read_games(tmp_path / "game.pgn").table())
    assert (opening.moves, "King's Indian" in opening.name) == ((1, 7), True)
    assert chain.sentence().startswith("Moves 8 to 17: King's Indian chain (Black). White plays c4-c5")
    assert "Black plays ...f7-f5" in chain.sentence() and chain.owner == "black"


def test_a_structure_that_an_exchange_interrupts_is_one_stage(tmp_path):
    (tmp_path / "game.pgn").write_text(
        "1. e4 e6 2. d4 d5 3. e5 c5 4. c3 Nc6 5. Bb5 Ne7 6. Bxc6+ Nxc6 7. f4 Be7 8. Nf3 Qb6 9. Qb3 Qxb3 "
        "10. axb3 cxd4 11. cxd4 Bd7 12. Be3 Nb4 13. Na3 O-O 14. Ke2 a6 15. Rhc1 Rac8 *"
    )
    ((_, chain),) = stages_of(tabiya.read_games(tmp_path / "game.pgn").table())
    assert (chain.name, chain.moves) == ("French chain", (5, 15))


@pytest.fixture(scope="module")
def told(sample):
    atlas, games = tabiya.atlas(tabiya.sample_games(), structures=2), sample.games.take(range(8))
    return atlas, games, stages_of(games, atlas)


def test_a_structure_has_the_name_and_owner_that_its_board_has_alone_with_or_without_an_atlas(told):
    _, games, stages = told
    boards = [boards_along(games.start(row), games.moves(row)) for row in range(len(games))]
    named = [
        (stage, formation)
        for story in (stages, stages_of(games, plans=False))
        for own, game in zip(boards, story, strict=True)
        for stage in game
        if stage.kind == "structure" and (formation := formation_on(own[stage.first]))
    ]
    assert {bool(stage.chapter) for stage, _ in named} == {True, False}
    for stage, formation in named:
        assert formation.name.lower() in stage.name.lower()
        assert stage.owner == {True: "white", False: "black", None: None}[formation.owner]


def test_a_chapters_plans_are_told_only_where_the_game_plays_their_moves(told):
    _, games, stages = told
    followed = [
        (row, stage, played)
        for row, game in enumerate(stages)
        for stage in game
        for played in stage.plans
        if played.share
    ]
    assert len(followed) > 5
    for row, stage, played in followed:
        targets = [leg.target for step in played.plan.steps for leg in step.legs]
        assert [games.moves(row)[step - 1].to_square for step in played.steps] == targets
        assert played.plan in stage.usual_plans() and stage.first < played.steps[0] <= stage.last + 1
    for game in stages:
        assert np.all(np.diff([step for stage in game for step in (stage.first, stage.last)]) > 0)


def test_with_colours_reversed_a_chapter_and_its_plans_are_in_the_colours_on_the_board(told):
    atlas, games, stages = told
    mirrored = stages_of(GameTable(turned_boards(games).arrow), atlas)
    pairs = [
        (stage, other)
        for game, others in zip(stages, mirrored, strict=True)
        for stage in game
        for other in others
        if stage.chapter and (stage.place, stage.first, stage.last) == (other.place, other.first, other.last)
    ]
    assert len(pairs) > 3
    for stage, other in pairs:
        assert other.reversed != stage.reversed
        assert [each.plan.mirrored() for each in stage.plans if each.share] == [
            each.plan for each in other.plans if each.share
        ]


def test_endings_are_named_by_their_pieces():
    names = {
        chess.STARTING_FEN: "",
        "4k3/p7/8/8/8/8/P7/4K3 w - - 0 1": "pawn ending",
        "4k3/8/8/8/8/8/8/4K3 w - - 0 1": "ending of bare kings",
        "4k3/p7/8/8/8/8/8/4KN2 w - - 0 1": "ending of knight against pawns",
        "r3k3/p7/8/8/8/8/P7/R3K3 w - - 0 1": "rook ending",
        "2b1k3/p7/8/8/8/8/P7/2B1K3 w - - 0 1": "ending with bishops of opposite colours",
        "2b1k3/p7/8/8/8/8/P7/4KB2 w - - 0 1": "bishop ending",
        "rr2k3/p7/8/8/8/8/P7/3QK3 w - - 0 1": "ending of queen against two rooks",
    }
    assert ending_names(tabiya.Positions.from_fens(names)).tolist() == list(names.values())
