"""The page's figures are those of the command line for the same words. python-chess has the answers."""

import re

import chess
import pandas as pd
import pytest
from support import boards_of, needs_prolog, random_game, write_games

import tabiya
from tabiya.workbench import sources

KNIGHT_TAKES = "[move.piece=wN] & [move.takes=bP]"


def upload(client, path):
    return client.post(
        "/api/upload",
        query_string={"name": path.name},
        data=path.read_bytes(),
        content_type="application/octet-stream",
    )


@pytest.fixture
def club(client, tmp_path):
    """Anna Berg has each colour in turn, and Olof Berg plays as often. The file has every game twice."""
    games = [random_game(seed, 60) for seed in range(24)]
    for number, game in enumerate(games):
        game.headers["Black" if number % 2 else "White"] = "Berg, Anna" if number < 12 else "Berg, Olof"
    path = write_games(tmp_path / "club.pgn", games * 2)
    return games[:12], path, upload(client, path).json["source"]


def test_a_players_figures_count_each_game_once_and_are_the_players_own(ask, cli, club):
    games, path, source = club
    choice = {"source": source, "player": "Anna Berg"}

    def takes(game, colour):
        return any(
            board.turn == colour
            and board.san(move).startswith("N")
            and board.piece_type_at(move.to_square) == chess.PAWN
            for board, move in zip(boards_of(game), game.mainline_moves(), strict=False)
        )

    query = {"pattern": KNIGHT_TAKES, "either": True, "anywhere": True}
    own = [game for number, game in enumerate(games) if takes(game, not number % 2)]
    either = [game for game in games if takes(game, chess.WHITE) or takes(game, chess.BLACK)]
    found = ask("find", choice=choice, query=query | {"own": True})
    assert found["total"] == len(own) < len(either) == ask("find", choice=choice, query=query)["total"]
    players = [f"{game.headers['White']} – {game.headers['Black']}," for game in own]
    assert all(any(entry["title"].startswith(pair) for entry in found["games"]) for pair in players)
    printed = cli("find", path, "--player", "Anna Berg", "--pattern", KNIGHT_TAKES, "--json")
    assert (found["total"], found["score"]) == (
        printed["games"] - printed["repeats"],
        printed["results"]["score"],
    )
    header = ask("selection", choice=choice)
    assert (header["games"], header["player"], header["turned_to"]) == (12, "Anna Berg", "white")


def test_a_name_of_two_players_is_refused_in_the_pages_words(ask, club):
    error = ask("selection", 422, choice={"source": club[2], "player": "Berg"})["error"]
    assert "Berg, Anna" in error and "Berg, Olof" in error and error.endswith("Give one of these names.")


def test_repeats_do_not_hide_that_a_dropped_file_was_cut_short(client, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_UPLOAD_GAMES", 3)
    path = write_games(tmp_path / "a.pgn", [random_game(seed, 60) for seed in (0, 0, 1, 2, 3, 4)])
    assert "over 3 games" in upload(client, path).json["error"]


@needs_prolog
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_of_puzzles_gives_its_moves_and_players_to_what_needs_them(ask, client, tmp_path, suffix):
    fens = [f"4k3/8/8/3{man}4/8/2N5/8/4K3 w - - 0 1" for man in "pqp"]
    table = pd.DataFrame(
        {"FEN": fens, "Moves": ["c3d5 e8d7", "c3d5 e8d7", "c3b5 e8d7"], "white": "Ann", "black": "Bo"}
    )
    write = {".csv": pd.DataFrame.to_csv, ".parquet": pd.DataFrame.to_parquet}[suffix]
    write(table, tmp_path / f"a{suffix}", index=False)
    write(table.drop(columns="Moves"), tmp_path / f"bare{suffix}", index=False)
    puzzles, bare = (
        {"source": upload(client, tmp_path / f"{name}{suffix}").json["source"]} for name in ("a", "bare")
    )
    text = ask("name", text="", pattern=KNIGHT_TAKES, title="grab")["text"]
    for query in ({"pattern": KNIGHT_TAKES}, {"name": "grab", "text": text}):
        assert [entry["title"][:8] for entry in ask("find", choice=puzzles, query=query)["games"]] == [
            "Ann – Bo"
        ]
        assert "needs moves" in ask("find", 422, choice=bare, query=query)["error"]
    assert [
        ask("own_names", text=text, choice=choice)["concepts"][0]["games"] for choice in (puzzles, bare)
    ] == [1, None]


def test_a_motif_of_either_colour_is_scored_for_the_side_that_plays_it(ask):
    found = ask("find", query={"pattern": "[wR.rank=7]", "either": True, "anywhere": True})
    motif = tabiya.Motif("rook", (tabiya.Pattern.parse("[wR.rank=7]"),))
    assert found["score"] == tabiya.find(tabiya.sample_games(), motif).results.score
    assert found["score_for"] == "the side that plays it"


def test_each_count_of_a_chapter_lists_its_games_at_the_moment(ask, sample_pgn):
    chapter = ask("chapter", number=0)
    counts = dict(re.findall(r'href="#list=([^"]+)"[^>]*>(\d+) games<', chapter["text"]))
    assert int(counts["1"]) == chapter["games"]
    for key, count in counts.items():
        pages = (ask("counted_games", key=key, start=start) for start in range(0, int(count) + 1, 30))
        assert len({game["id"] for page in pages for game in page["games"]}) == int(count)
    found, game = ask("counted_games", key="1-plan-1"), ask("counted_game", key="1-plan-1", row=0)
    assert game["uci"][1:] == [move.uci() for move in sample_pgn[found["games"][0]["id"]].mainline_moves()]
    assert game["uci"][game["at"] + 1] == "".join(
        re.findall("[a-h][1-8]", found["title"].split(": ")[-1])[:2]
    )


def test_a_chapters_structure_is_found_in_as_many_games_as_it_counts(ask):
    chapter = ask("chapter", number=1)
    query = {"pattern": chapter["sought"], "either": True, "anywhere": True}
    found = ask("find", query=query)
    assert found["total"] == chapter["games"]
    assert ask("replay", query=query, row=found["games"][0]["row"])["marks"]
