"""What a chapter says, checked by replaying its games with python-chess."""

import random
from functools import cache

import chess
import numpy as np
import pytest

import tabiya
from tabiya.structures.aims import aims
from tabiya.structures.plans import ChessPlan

POINTS = dict(zip(chess.PIECE_TYPES, (1, 3, 3, 5, 9, 0), strict=True))
FRENCH = "e4 e6 d4 d5 e5 c5 c3 cxd4 cxd4 Nc6 Nf3 Bb4+ Nc3 Nge7 Bd3 Bd7 O-O O-O"
GREEK_GIFT = "Bxh7+ Kxh7 Ng5+ Kg6 h4 Rh8 Qd3+ Nf5 g4 Qe7 Kg2 Rac8"
QUIET = "a3 Bxc3 bxc3 h6 Re1 Rc8 Bd2 Na5 h3 Re8 Kh2 Nc4"


@cache
def sample():
    games = tabiya.sample_games()
    return games.table(), tabiya.atlas(games, structures=1)[0]


@pytest.fixture(scope="module")
def chapter():
    return sample()[1]


@cache
def boards(game):
    """All the positions of one of the sample's games, by ply."""
    table, _ = sample()
    board = table.start(game)
    found = [board.copy(stack=False)]
    for move in table.moves(game):
        board.push(move)
        found.append(board.copy(stack=False))
    return found


def moments(part):
    """Each game with its first ply and its last. The sample's Benonis are never reversed."""
    ids, plies, until, is_reversed = part.moments.columns()
    assert len(ids) == part.games and not is_reversed.any()
    return list(zip(ids.tolist(), plies.tolist(), until.tolist(), strict=True))


@cache
def stays():
    found = tabiya.find(tabiya.sample_games(), sample()[1], ply="15-60", min_duration=8).to_frame()
    return {row.game: range(row.ply, row.ply + row.duration) for row in found.itertuples()}


def move_at(game, ply):
    return sample()[0].moves(game)[ply]


def lead(board):
    return sum(POINTS[piece.piece_type] * (1 if piece.color else -1) for piece in board.piece_map().values())


def test_a_plan_has_the_games_that_play_all_of_it_while_the_structure_stands(chapter):
    table, _ = sample()
    rows, plies = np.array([(game, ply) for game, stay in stays().items() for ply in stay]).T
    positions, last = tabiya.Positions.at(table, rows, plies), [stays()[game][-1] for game in rows]
    assert len(chapter.plans) >= 5
    for plan in chapter.plans:
        played = plan.plan.move_plies(positions)
        is_inside = (played[:, 0] == plies + 1) & (played[:, -1] - 1 <= last)
        assert {game for game, _, _ in moments(plan)} == set(rows[is_inside])
        if plan.plan.size() > 1:
            assert set(rows[is_inside]) < set(plan.begun_moments.columns().ids)
            assert len(plan.begun_moments) == round(plan.begun * chapter.games)
        for game, first, until in moments(plan):
            [step] = plan.plan.steps
            assert move_at(game, first).from_square in step.origins()
            assert move_at(game, until - 1).to_square == step.legs[-1].target


def test_preparations_and_answers_open_at_their_moves(chapter):
    shares = [share for plan in chapter.plans for share in (*plan.preparation, *plan.answers)]
    assert shares
    for share in shares:
        [arrow] = ChessPlan.parse(share.name).arrows()
        assert {move_at(game, ply) for game, ply, _ in moments(share)} == {chess.Move(arrow.tail, arrow.head)}


def test_bringing_a_piece_to_where_its_route_begins_is_no_preparation(chapter):
    for plan in chapter.plans:
        [step] = plan.plan.steps
        others = [ChessPlan.parse(move.name).steps[0] for move in plan.preparation]
        assert (step.piece, step.origin) not in {(other.piece, other.legs[0].target) for other in others}


def test_a_break_from_two_squares_is_one_plan(tmp_path):
    start = "e4 c5 Nf3 e6 d4 cxd4 Nxd4 a6 c4 Nf6 Nc3 Qc7 a3 b6 Be3 Bb7 f3 Be7 Be2 O-O O-O"
    ends = ["d6 Rc1 Re8 Qd2 d5 cxd5 exd5", "Re8 Rc1 d5 cxd5 exd5 Qd2 h6", "d6 Rc1 Re8 Qd2 h6 Kh1 Bf8"]
    texts = [f'[White "{number}"]\n\n{start} {ends[number % 3]} *\n\n' for number in range(150)]
    (tmp_path / "games.pgn").write_text("".join(texts))
    hedgehog = tabiya.atlas(tabiya.read_games(tmp_path / "games.pgn"))["Hedgehog"]
    [plan] = [plan for plan in hedgehog.plans if str(plan).endswith("d5")]
    assert (str(plan), plan.kind, plan.games) == ("...d5", "break", 100)
    [arrow] = plan.diagram().arrows
    assert chess.Board(plan.fen).piece_at(arrow.tail) == chess.Piece.from_symbol("p")
    assert str(plan.route("4k3/3p4/8/8/8/8/8/4K3")) == "...d7-d5"


def test_no_plan_repeats_or_undoes_another(chapter):
    assert all(len(chapter.plans.of(side)) <= 6 for side in ("white", "black"))
    for plan in chapter.plans:
        for other in (other for other in chapter.plans.of(plan.side) if other is not plan):
            assert not other.plan.implies(plan.plan)
            assert not {(a.head, a.tail) for a in plan.plan.arrows()} & {a[:2] for a in other.plan.arrows()}


def test_what_a_plan_achieves_is_true_in_most_of_its_games(chapter):
    for plan in chapter.plans:
        assert plan.aims
        found = [
            [aim for ply in (first, until - 1) for aim in aims(boards(game)[ply], move_at(game, ply))]
            for game, first, until in moments(plan)
        ]
        if not plan.aims[0].startswith(("opens", "brings")):  # those need the later moves, or the earlier
            assert sum(plan.aims[0] in each for each in found) > plan.games / 2


def test_every_plan_has_a_model_game_that_plays_it(chapter):
    for index, plan in enumerate(chapter.plans):
        game = chapter.model_games[plan.model_game]
        [played] = [played for played in game.plans if played.index == index]
        moves = [chess.Move.from_uci(game.moves[ply - 1]) for ply in played.plies]
        route = plan.route(game.board(played.plies[0] - 1).fen())
        assert [(move.from_square, move.to_square) for move in moves] == [a[:2] for a in route.arrows()]


def test_a_key_position_has_the_structure_and_is_not_in_the_middle_of_an_exchange(chapter):
    assert any(ply > stays()[game][0] for game, ply, _ in moments(chapter))
    for game, ply, _ in moments(chapter):
        assert ply in stays()[game]
        assert not boards(game)[ply].is_capture(move_at(game, ply))
    assert all(lead(game.board()) == 0 for game in chapter.model_games)
    assert all(lead(chess.Board(part.fen)) == 0 for part in (chapter, *chapter.plans, *chapter.placements))


def test_a_placement_has_the_games_in_which_the_piece_keeps_its_square(chapter):
    assert {"Nc4", "Ne5", "Re8", "Bg7"} <= set(map(str, chapter.placements))
    for placement in chapter.placements:
        piece = chess.Piece.from_symbol(
            placement.piece if placement.side == "white" else placement.piece.lower()
        )
        square, expected = chess.parse_square(placement.square), []
        for game, stay in stays().items():
            there = "".join("01"[boards(game)[ply].piece_at(square) == piece] for ply in stay)
            if "1111" in there:
                expected.append((game, stay[there.index("1111")]))
        assert [moment[:2] for moment in moments(placement)] == sorted(expected)
        assert chess.Board(placement.fen).piece_at(square) == piece


def test_a_setup_is_more_than_castling_and_stands_in_its_games(chapter):
    assert chapter.setups
    for setup in chapter.setups:
        pieces = setup.pattern.diagram().pieces.items()
        assert not {"Kg1", "Rf1", "Kg8", "Rf8"} & set(str(setup).split())
        expected = {
            game
            for game, stay in stays().items()
            if any(all(boards(game)[ply].piece_at(at) == piece for at, piece in pieces) for ply in stay)
        }
        assert {game for game, _, _ in moments(setup)} == expected


def test_an_exchange_is_a_capture_that_is_answered(chapter):
    assert chapter.exchanges
    for exchange in chapter.exchanges:
        [step] = exchange.move.steps
        for game, ply, until in moments(exchange):
            move, board = move_at(game, ply), boards(game)[ply]
            assert (board.piece_type_at(move.from_square), board.turn) == (step.piece, step.colour)
            assert move.to_square == move_at(game, ply + 1).to_square == step.legs[0].target
            assert lead(board) == lead(boards(game)[until]) and ply in stays()[game]


def test_an_ending_has_its_material(chapter):
    [rooks] = [ending for ending in chapter.endings if ending.name == "rook ending"]

    def is_rook_ending(board):
        is_even = len(board.pieces(chess.ROOK, True)) == len(board.pieces(chess.ROOK, False)) > 0
        return is_even and not board.knights | board.bishops | board.queens and abs(lead(board)) <= 1

    marks = {game: "".join("01"[is_rook_ending(board)] for board in boards(game)) for game in stays()}
    expected = [(game, mark.index("1" * 6)) for game, mark in marks.items() if "1" * 6 in mark]
    assert [moment[:2] for moment in moments(rooks)] == sorted(expected)


def test_a_large_chapter_is_chosen_on_a_sample_and_counted_on_all(chapter, monkeypatch):
    monkeypatch.setattr("tabiya.structures.builder.BACKGROUND_GAMES", 250)
    monkeypatch.setattr("tabiya.structures.chapter_games.CHOOSING_GAMES", 20)
    [sampled] = tabiya.atlas(tabiya.sample_games(), structures=1)
    whole = {str(plan): plan.moments for plan in chapter.plans}
    shared = [plan for plan in sampled.plans if str(plan) in whole]
    assert shared and all(plan.moments == whole[str(plan)] for plan in shared)


def test_a_sacrifice_is_found_in_either_colour_with_its_point(tmp_path):
    rng, texts = random.Random(0), []
    for number in range(150):
        moves, start = f"{FRENCH} {GREEK_GIFT if number % 5 == 0 else QUIET}", ""
        if number % 7 == 0:
            moves = moves.translate(str.maketrans("12345678", "87654321"))
            start = f'[FEN "{chess.Board().mirror().fen()}"]\n'
        texts.append(f'[White "{rng.random()}"]\n{start}\n{moves} *\n\n')
    (tmp_path / "games.pgn").write_text("".join(texts))
    [french] = tabiya.atlas(tabiya.read_games(tmp_path / "games.pgn"))
    [gift] = french.combinations
    assert (str(gift), gift.kind, gift.side) == ("Bxh7", "sacrifice", "white")
    assert gift.description == (
        "gives a bishop for the pawn on h7 and draws out the king, usually with ...Kxh7 and Ng5"
    )
    assert gift.moments.columns().ids.tolist() == list(range(0, 150, 5))
    assert chess.Board(gift.fen).san(chess.Move.from_uci(gift.line[0])) == "Bxh7+"
    [exchange] = french.exchanges
    assert (str(exchange), exchange.games) == ("...Bxc3", 120)
    assert exchange.description == "gives the dark-squared bishop for the knight on c3"


def test_the_isolated_pawn_is_whites_where_the_colours_are_about_even_and_blitz_is_no_model(tmp_path):
    line = "e4 c6 d4 d5 exd5 cxd5 c4 Nf6 Nc3 e6 Nf3 Be7 Bd3 dxc4 Bxc4 O-O O-O Nc6 Re1 a6 a3 b5 Ba2 Bb7"
    reversed_line = line.translate(str.maketrans("12345678", "87654321"))
    texts = [
        f'[Event "Blitz {number}"]\n[WhiteElo "2800"]\n[BlackElo "2800"]\n\n{line} *' for number in range(50)
    ]
    texts += [f'[Event "Open"]\n[WhiteElo "2600"]\n[BlackElo "2600"]\n\n{line} *']
    start = f'[FEN "{chess.Board().mirror().fen()}"]'
    texts += [f'[Event "Open {number}"]\n{start}\n\n{reversed_line} *' for number in range(55)]
    (tmp_path / "games.pgn").write_text("\n\n".join(texts))
    isolani = tabiya.atlas(tabiya.read_games(tmp_path / "games.pgn"))["IQP"]
    assert (isolani.side_name("white"), isolani.reversed_games) == ("the side with the isolated pawn", 55)
    assert isolani.model_games[0].tags["Event"] == "Open"
