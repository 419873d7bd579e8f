"""Similar positions beside Hamming distance, and the time that ``position`` takes."""

import tempfile
from pathlib import Path

import chess
import numpy as np
from harness import TABIYA, command, masters, paired, run_jobs, show

import tabiya
from tabiya.datasets.colours import FLIP_RANKS
from tabiya.datasets.fen import encode_move
from tabiya.datasets.kernels.board_kernel import STATE_SIZE, as_bitboards
from tabiya.datasets.table import GameTable
from tabiya.stats import mean_by_game, share_by_game
from tabiya.study.similarity_kernel import FAR, nearest_steps
from tabiya.study.tactics import outcomes_of
from tabiya.study.threats import threats_in

QUERIES, NEXT_PLIES, SIMILAR = 1_000, 5, 10


def hamming(position: tabiya.Positions, games: GameTable, going_on: np.ndarray) -> tabiya.Positions:
    """The games with the fewest differing bits of the 768, in either colours, with the same side to move."""
    board = position.board(0)
    views = [board, board.mirror()] if board.turn else [board.mirror(), board]
    wanted = [
        [int(view.pieces_mask(kind, side)) for side in (True, False) for kind in range(1, 7)]
        for view in views
    ]
    steps, distances = np.empty((2, len(games)), np.int64)
    costs, scratch = (
        (np.ones(12, int), np.zeros(12, int)),
        (np.empty(STATE_SIZE, int), np.zeros(FAR + 1, int)),
    )
    nearest_steps(
        *games.replay_data, going_on, as_bitboards(wanted), *costs, SIMILAR, *scratch, steps, distances
    )
    rows = np.argsort(distances, kind="stable")[:SIMILAR]
    return tabiya.Positions.at(games, rows, steps[rows])


def shared_moves(position: tabiya.Positions, others: tabiya.Positions) -> float:
    """The share of the position's next half-moves that are among the next ones of another, on average."""
    ours = np.concatenate([position.move_codes(offset) for offset in range(NEXT_PLIES)])
    theirs = np.stack([others.move_codes(offset) for offset in range(NEXT_PLIES)], 1)
    theirs = theirs ^ FLIP_RANKS * (others.white_to_move != position.white_to_move[0])[:, None]
    return float((theirs[:, :, None] == ours).any(1).mean())


def similar(data: Path) -> None:
    """The costs were chosen on the fifth to the seventh file, which are not used here."""
    files, rng = masters(data), np.random.default_rng(0)
    games, others = tabiya.read_games(files[:2]).whole_games(), tabiya.read_games(files[2]).whole_games()
    rows = rng.choice(np.flatnonzero(others.lengths >= 70), QUERIES, replace=False)
    queries = tabiya.Positions.at(others, rows, rng.integers(20, 60, QUERIES))
    going_on = np.concatenate([np.arange(length, -1, -1) >= NEXT_PLIES for length in games.lengths])
    shares: dict[str, list[float]] = {}
    for position in queries.batches(1):
        found = tabiya.similar_positions(position, games)
        ours = np.searchsorted(games.ids, [one.game for one in found])
        drawn = rng.choice(np.flatnonzero(games.lengths >= 70), SIMILAR)
        for name, positions in {
            "Tabiya": tabiya.Positions.at(games, ours, np.array([one.ply for one in found])),
            "Hamming": hamming(position, games, np.zeros(0, bool)),
            "Hamming, in games that go on": hamming(position, games, going_on),
            "random games at the same ply": tabiya.Positions.at(games, drawn, position.steps.repeat(SIMILAR)),
        }.items():
            shares.setdefault(name, []).append(100 * shared_moves(position, positions))
    for name, values in shares.items():
        gap = mean_by_game(np.subtract(shares["Tabiya"], values), rows)
        print(f"  {name:<32}{mean_by_game(values, rows):.1f}%   Tabiya's lead: {gap:.2f}")


def speed(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command(*TABIYA, "import", *masters(data), "-o", Path(folder, "corpus"))
        command(*TABIYA, "atlas", masters(data)[0], "-o", Path(folder, "book"))
        games, book = tabiya.read_games(Path(folder, "corpus")), Path(folder, "book")
        first = tabiya.read_games(masters(data)[0], limit=100).whole_games()
        for move in (8, 20, 45):
            fen = tabiya.Positions.at(first, first.lengths.argmax(keepdims=True), np.array([2 * move])).fen(0)
            job = {"position": lambda fen=fen: tabiya.study_position(fen, games=games, atlas=book)}
            show(f"seconds at move {move}, in 217,575 games", paired(job)["position"], most=1)
        show("seconds with start-up", command(*TABIYA, "position", fen, "--games", Path(folder, "corpus"))[0])


def threats(data: Path) -> None:
    """Of the first threat of each side in amateur games, the share in which Stockfish sees a gain."""
    positions = tabiya.read_games(data / "games" / "amateur.pgn.zst", limit=1_000).positions(move=18)
    boards = [positions.board(index) for index in range(len(positions))]
    found = [
        (game, board, threat)
        for game, board in enumerate(boards)
        for threat in {each.side: each for each in reversed(threats_in(board))}.values()
    ]
    starts = [board.copy() for _, board, _ in found]
    for start, (_, _, threat) in zip(starts, found, strict=True):
        if not threat.is_to_move:
            start.turn, start.ep_square = not start.turn, None
    rng = np.random.default_rng(0)
    for name, moves in {
        "a threat": [chess.Move.from_uci(threat.moves[0]) for *_, threat in found],
        "a random legal move": [rng.choice(list(start.legal_moves)) for start in starts],
    }.items():
        analysis = tabiya.analyse(starts, depth=10, moves=np.array(list(map(encode_move, moves))))
        lines = [
            [move, *(reply.codes if reply else ())]
            for move, reply in zip(analysis.moves, analysis.replies, strict=True)
        ]
        wins = [outcome.balance > 0 for outcome in outcomes_of(analysis.positions, lines)]
        games = [game for game, *_ in found]
        print(f"  {name}, in {len(found)} cases")
        print(f"    Stockfish's line from it wins material or mates: {share_by_game(wins, games):.0%}")
        print(f"    it loses under 10 points: {share_by_game(analysis.losses < 10, games):.0%}")


if __name__ == "__main__":
    run_jobs(__doc__, {"similar": similar, "threats": threats, "speed": speed})
