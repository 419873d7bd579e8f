import chess
import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.datasets.table import GameTable
from tabiya.datasets.variations import turned_boards
from tabiya.study.endings import ending_names
from tabiya.study.stages import stages_of

KINGS_INDIAN = (
    "1. d4 Nf6 2. c4 g6 3. Nc3 Bg7 4. e4 d6 5. Nf3 O-O 6. Be2 e5 7. O-O Nc6 8. d5 Ne7 9. Ne1 Nd7 10. Be3 f5 "
    "11. f3 f4 12. Bf2 g5 13. a4 Ng6 14. a5 Nf6 15. c5 h5 16. Nd3 g4 17. b4 Rf7 *"
)


@needs_prolog
def test_a_game_is_told_from_the_librarys_formations_with_the_breaks_that_were_played(tmp_path):
    (tmp_path / "game.pgn").write_text(KINGS_INDIAN)
    ((opening, chain),) = stages_of(tabiya.read_games(tmp_path / "game.pgn").table())
    assert (opening.moves, "King's Indian" in opening.name) == ((1, 7), True)
    assert chain.sentence().startswith("Moves 8 to 17: King's Indian chain (White). White plays c4-c5")
    assert "Black plays ...f7-f5" in chain.sentence() and chain.side == "white"


@pytest.fixture(scope="module")
def told(sample):
    atlas, games = tabiya.atlas(tabiya.sample_games(), structures=2), sample.games.take(range(8))
    return atlas, games, stages_of(games, atlas)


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
        "r3k3/p7/8/8/8/8/P7/R3K3 w - - 0 1": "rook ending",
        "2b1k3/p7/8/8/8/8/P7/2B1K3 w - - 0 1": "ending with bishops of opposite colours",
        "2b1k3/p7/8/8/8/8/P7/4KB2 w - - 0 1": "bishop ending",
        "rr2k3/p7/8/8/8/8/P7/3QK3 w - - 0 1": "ending of queen against two rooks",
    }
    assert ending_names(tabiya.Positions.from_fens(names)).tolist() == list(names.values())
