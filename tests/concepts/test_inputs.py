"""Games, positions and concepts are accepted in every form that a user may hold."""

import chess
import pytest

import tabiya
from tabiya.concepts.inputs import as_game_table, as_positions
from tabiya.concepts.kinds import as_concepts
from tabiya.datasets.filters import Plies
from tabiya.errors import InputError, TabiyaWarning

pytestmark = pytest.mark.filterwarnings("ignore::tabiya.errors.TabiyaWarning")


@pytest.fixture
def games():
    return tabiya.read_games(tabiya.sample_games().sources, limit=5)


def test_positions_come_from_games_tables_fens_and_boards(games):
    table = as_game_table(games)
    for source in (games, table):
        assert len(as_positions(source)) == len(games.positions())
        assert as_positions(source, Plies(ply=3)).ply.tolist() == [3] * 5
        assert set(as_positions(source, default_move=True).ply) == {42}
    for source in (chess.STARTING_FEN, chess.Board(), [chess.Board()], iter([chess.STARTING_FEN])):
        assert as_positions(source).fen(0) == chess.STARTING_FEN
    positions = games.positions(ply=3)[1:3]
    assert as_game_table(positions).moves(0) == table.moves(1)
    with pytest.warns(TabiyaWarning, match="`ply` had no effect"):
        assert as_positions(positions, Plies(ply=5)) is positions


def test_concepts_come_from_text_lists_and_sets(games):
    pattern = tabiya.Pattern.parse("[wK=e1]")
    measured = tabiya.ConceptSet("[wK=e1]").measured(games.positions(ply=3))
    for given in ("[wK=e1]", pattern, ["[wK=e1]"], iter([pattern]), measured, measured[0]):
        assert as_concepts(given) == (pattern,)
    assert tabiya.ConceptSet.holding(measured[0])[0].count == 5
    assert as_concepts([], allow_empty=True) == ()


@pytest.mark.parametrize(
    ("convert", "given"), [(as_positions, 3), (as_game_table, "a.pgn"), (as_concepts, [3]), (as_concepts, [])]
)
def test_anything_else_is_refused(convert, given):
    with pytest.raises(InputError):
        convert(given)
