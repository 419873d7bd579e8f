"""A typical combination as a test on positions."""

import tabiya
from tabiya.structures.blows import Blow

OPENING = "1. e4 c5 2. Nf3 d6 3. d4 cxd4 4. Nxd4 Nf6 5. Nc3 e6 6. Be2 Be7 "
GIVEN = OPENING + "7. Nd5 exd5 8. exd5 O-O 9. O-O a6 10. a4 b6 11. h3 h6 *"
NOT_TAKEN = OPENING + "7. Nd5 O-O 8. Nxe7+ Qxe7 9. O-O a6 10. a4 b6 11. h3 h6 *"


def test_the_same_move_counts_only_where_it_is_a_sacrifice(tmp_path):
    (tmp_path / "g.pgn").write_text(f"{GIVEN}\n\n{NOT_TAKEN}\n")
    positions, blow = tabiya.read_games(tmp_path / "g.pgn").positions(), Blow(tabiya.ChessPlan.parse("Nd5"))
    found = positions[blow.evaluate(positions)]
    assert (found.game.tolist(), found.next_move(0).uci()) == ([0], "c3d5")
    assert not blow.mirrored().evaluate(positions).any()
