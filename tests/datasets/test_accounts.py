"""A player's games, from a server on loopback that follows the two sites' published APIs."""

import hashlib
import io
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import chess.pgn
import pytest

import tabiya
from tabiya.datasets import accounts, transfers


def played(number, day, *, finished=True):
    start = datetime.fromisoformat(f"{day}T12:00:{number:02}.250+00:00")
    result, end = ("1-0", "Normal") if finished else ("*", "Unterminated")
    pgn = (
        f'[Event "Rated"]\n[Site "https://example.org/{number}"]\n[White "Zoë"]\n[Black "Other"]\n'
        f'[Result "{result}"]\n[UTCDate "{start:%Y.%m.%d}"]\n[UTCTime "{start:%H:%M:%S}"]\n'
        f'[Termination "{end}"]\n\n1. e4 {{ [%clk 0:03:00] }} e5 {result}\n'
    )
    return SimpleNamespace(pgn=pgn, start=start, finished=finished)


class Sites(BaseHTTPRequestHandler):
    """Each request first takes a mishap, if there is one: a status, or the bytes after which it is cut."""

    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        site.asked.append(address.path)
        site.agent = self.headers["User-Agent"]
        self.mishap = site.mishaps.pop(0) if site.mishaps else None
        games = sorted(site.games, key=lambda game: game.start)
        if isinstance(self.mishap, str):
            self.reply(int(self.mishap), "")
        elif address.path == "/api/games/user/pupil":
            self.lichess(games, dict(parse_qsl(address.query)))
        elif address.path.startswith("/pub/player/pupil/games/"):
            self.chesscom(games, address.path.removeprefix("/pub/player/pupil/games/"))
        else:
            self.reply(404, "")

    def lichess(self, games, query):
        games = [game for game in games if game.start.timestamp() * 1000 >= int(query.get("since", 0))]
        games = [game for game in games if game.finished or query.get("ongoing") == "true"]
        self.server.sent += len(games)
        ordered = games if query.get("sort") == "dateAsc" else games[::-1]
        self.reply(200, "".join(f"{game.pgn}\n\n" for game in ordered))

    def chesscom(self, games, month):
        if month == "archives":
            months = sorted({f"{game.start:%Y/%m}" for game in games})
            listed = [f"https://api.chess.com/pub/player/pupil/games/{month}" for month in months]
            return self.reply(200, json.dumps({"archives": listed}))
        rows = [{"pgn": game.pgn} for game in games if f"{game.start:%Y/%m}" == month]
        body = json.dumps({"games": [*rows, {"rules": "bughouse"}]})
        tag = f'W/"{hashlib.sha256(body.encode()).hexdigest()}"'
        if self.headers.get("If-None-Match") == tag:
            return self.reply(304, "")
        self.server.sent += len(rows)
        return self.reply(200, body, ETag=tag)

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode()[: self.mishap if status == 200 else 0])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Sites) as server:
        days = ["2024-01-05", "2024-01-20", "2024-02-03", "2024-03-09", "2024-03-10"]
        server.games = [played(number, day) for number, day in enumerate(days)]
        server.asked, server.mishaps, server.waits, server.sent = [], [], [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(transfers, "time", SimpleNamespace(sleep=server.waits.append))
        monkeypatch.setenv("TABIYA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TABIYA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def numbers_in(path):
    text = io.StringIO(path.read_text("utf-8"))
    games = list(iter(lambda: chess.pgn.read_game(text), None))
    assert all(len(list(game.mainline())) == 2 and game.headers["White"] == "Zoë" for game in games)
    return [int(game.headers["Site"].rsplit("/")[-1]) for game in games]


both_sites = pytest.mark.parametrize("source", ["lichess-user", "chesscom-user"])


@both_sites
def test_a_later_run_asks_only_for_what_may_be_new(site, cli, source):
    [name] = cli("fetch", source, "Pupil", "--json")["files"]
    assert tabiya.read_games(name).positions(ply=0).clocks().tolist() == [180] * 5
    site.games += [played(5, "2024-03-30"), played(6, "2024-04-01")]
    site.sent = 0
    assert "7 games: 2 new" in cli("fetch", source, "pupil").stderr
    assert site.sent <= 4  # the new ones, with the last game or the last month again
    site.sent = 0
    assert numbers_in(tabiya.fetch_games(source, "pupil")) == list(range(7)) and site.sent <= 1


def test_a_correspondence_game_comes_when_it_is_finished_though_later_ones_came_before(site):
    site.games[1] = played(1, "2024-01-20", finished=False)
    assert numbers_in(tabiya.fetch_games("lichess-user", "pupil")) == [0, 2, 3, 4]
    site.games[1] = played(1, "2024-01-20")
    assert numbers_in(tabiya.fetch_games("lichess-user", "pupil")) == [0, 2, 3, 4, 1]


def test_a_month_that_has_just_ended_is_asked_for_again(site, monkeypatch):
    monkeypatch.setattr(accounts, "LATE", datetime.now(UTC) - datetime(2024, 2, 29, tzinfo=UTC))
    tabiya.fetch_games("chesscom-user", "pupil")
    site.games.append(played(5, "2024-02-29"))
    assert numbers_in(tabiya.fetch_games("chesscom-user", "pupil")) == list(range(6))
    assert site.asked.count("/pub/player/pupil/games/2024/01") == 1


@both_sites
def test_a_cut_or_a_rate_limit_loses_and_repeats_no_game(site, source):
    site.mishaps = ["429", 450, 300, "503"]
    assert numbers_in(tabiya.fetch_games(source, "pupil")) == list(range(5))
    assert site.waits[0] == 60


@pytest.mark.parametrize(("source", "mishaps"), [("lichess-user", [450]), ("chesscom-user", [None, None])])
def test_what_came_before_a_failure_is_kept_and_the_next_run_goes_on(site, tmp_path, source, mishaps):
    site.mishaps = [*mishaps, *["500"] * 5]
    with pytest.raises(tabiya.TabiyaError, match="in trouble"):
        tabiya.fetch_games(source, "pupil")
    assert numbers_in(tmp_path / "cache" / source / "pupil.pgn") == [0, 1]
    site.sent = 0
    assert numbers_in(tabiya.fetch_games(source, "pupil")) == list(range(5)) and site.sent <= 4


@both_sites
def test_the_users_comments_stay_and_a_refresh_adds_only_what_is_missing(site, source, monkeypatch):
    monkeypatch.setattr(accounts, "SAVED_GAMES", 2)
    path = tabiya.fetch_games(source, "pupil")
    edited = path.read_text("utf-8").replace(site.games[0].pgn, "").replace("e5 ", "e5 {Mine.} ", 1).strip()
    path.write_text(edited, "utf-8")
    assert numbers_in(tabiya.fetch_games(source, "pupil", refresh=True)) == [1, 2, 3, 4, 0]
    assert path.read_text("utf-8").startswith(edited)
    path.unlink()
    assert numbers_in(tabiya.fetch_games(source, "pupil")) == list(range(5))


@both_sites
def test_a_wrong_name_an_empty_account_and_a_refusal_say_what_to_do(site, cli, source, monkeypatch):
    assert "no player 'nobody'" in cli("fetch", source, "nobody", status=1).stderr
    assert "names nothing" in cli("fetch", source, "two words", status=1).stderr
    site.mishaps = ["403"]
    assert "TABIYA_CONTACT" in cli("fetch", source, "pupil", status=1).stderr
    site.games = []
    monkeypatch.setenv("TABIYA_CONTACT", "coach@example.org")
    assert "no finished games" in cli("fetch", source, "pupil", status=1).stderr
    assert "coach@example.org" in site.agent
