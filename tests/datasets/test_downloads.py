import hashlib
import io
import threading
import time
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import filelock
import pyarrow as pa
import pytest
from support import BENONI_FEN

import tabiya
from tabiya.datasets import transfers

TWIC = "/zips/twic1g.zip"
MONTH = "/standard/lichess_db_standard_rated_2013-01.pgn.zst"
SUMS = "/standard/sha256sums.txt"


class Site(BaseHTTPRequestHandler):
    """Serves ``server.files``. Each request first takes a mishap from ``server.mishaps``, if there is one:
    a status with its headers, or a number of bytes after which the connection is cut."""

    def do_GET(self):
        site = self.server
        site.asked.append(self.path)
        mishap = site.mishaps.pop(0) if site.mishaps else None
        if isinstance(mishap, tuple):
            return self.reply(*mishap)
        if self.path not in site.files:
            return self.reply(404, {})
        body, start = site.files[self.path], 0
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        headers = {"ETag": tag} if site.tags else {}
        if site.ranges and "Range" in self.headers and self.headers.get("If-Range", tag) == tag:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        site.starts.append(start)
        self.reply(206 if start else 200, headers | {"Content-Length": len(body) - start})
        self.wfile.write(body[start:][:mishap])

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("twic.pgn", data)
    return packed.getvalue()


@pytest.fixture
def site(random_file, tmp_path, monkeypatch):
    """A mirror on loopback. Pauses are noted in ``waits``, and take no time."""
    month = pa.compress(random_file.read_bytes(), "zstd", asbytes=True)
    sums = f"{'0' * 64}  other.pgn.zst\n{hashlib.sha256(month).hexdigest()}  {MONTH.split('/')[-1]}\n"
    with HTTPServer(("127.0.0.1", 0), Site) as server:
        server.files = {TWIC: zipped(random_file.read_bytes()), MONTH: month, SUMS: sums.encode()}
        server.asked, server.starts, server.mishaps, server.waits = [], [], [], []
        server.ranges = server.tags = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(transfers, "time", SimpleNamespace(sleep=server.waits.append))
        monkeypatch.setenv("TABIYA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TABIYA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_download_is_cached_and_comes_with_its_terms(site, cli):
    first = cli("fetch", "twic", "1")
    assert "personal use only" in first.stderr
    assert len(tabiya.read_games(first.stdout.strip()).table()) == 60
    assert cli("fetch", "twic", "1", "--json")["files"] == [first.stdout.strip()]
    assert site.asked == [TWIC]


def test_the_puzzles_need_no_name(site, cli):
    table = f"PuzzleId,FEN,Moves,Themes\nabc,{BENONI_FEN},a2a4 a7a6,quietMove\n".encode()
    site.files["/lichess_db_puzzle.csv.zst"] = pa.compress(table, "zstd", asbytes=True)
    fetched = cli("fetch", "puzzles", "--json")
    assert "CC0" in fetched["terms"]
    assert tabiya.read_games(fetched["files"]).table().game(0).board().fen() == BENONI_FEN
    assert "give no name" in cli("fetch", "puzzles", "2024", status=1).stderr
    assert "fetch player Tal" in cli("fetch", "player", status=2).stderr


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, 499, 998]), (False, [0, 0, 0])])
def test_a_cut_download_goes_on_where_the_server_lets_it(site, tmp_path, ranges, starts):
    site.mishaps, site.ranges = [500, 500], ranges
    path = tabiya.fetch_games("twic", 1)
    assert (path.read_bytes(), site.starts, files_in(tmp_path)) == (site.files[TWIC], starts, [path])


def test_cuts_are_borne_for_as_long_as_the_file_grows(site):
    site.mishaps = [100] * 12
    assert tabiya.fetch_games("twic", 1).read_bytes() == site.files[TWIC]


@pytest.mark.parametrize(
    ("changes", "tags", "starts"), [(False, True, [499]), (True, True, [0]), (True, False, [499, 0])]
)
def test_a_later_run_resumes_unless_the_file_has_changed(site, tmp_path, changes, tags, starts):
    site.mishaps, site.tags = [500, *[(503, {})] * 4], tags
    with pytest.raises(tabiya.TabiyaError, match=r"\(503\)\. Run this again to resume"):
        tabiya.fetch_games("twic", 1)
    assert not list(tmp_path.rglob("twic1g.zip"))
    if changes:
        site.files[TWIC] = zipped(b"1. d4 *\n" * 100)
    assert (tabiya.fetch_games("twic", 1).read_bytes(), site.starts[1:]) == (site.files[TWIC], starts)


def test_a_busy_server_is_given_the_time_that_it_asks_for(site):
    date = formatdate(time.time() + 300, usegmt=True)
    site.mishaps = [(429, {"Retry-After": 7}), (429, {}), (502, {}), (503, {"Retry-After": date})]
    assert tabiya.fetch_games("twic", 1).read_bytes() == site.files[TWIC]
    assert site.waits == [7, 60, 2, pytest.approx(300, abs=100)]


@pytest.mark.parametrize(
    ("mishaps", "cause", "tries"),
    [
        ([(404, {})], "does not exist", 1),
        ([(403, {})], "refuses", 1),
        ([(429, {"Retry-After": 7200})], "pause of 7,200 s", 1),
        ([(500, {})] * 9, "500", 5),
        ([(200, {})], r"whole \.zip", 1),
    ],
)
def test_a_failed_download_says_why_and_keeps_nothing(site, tmp_path, mishaps, cause, tries):
    site.mishaps = list(mishaps)
    with pytest.raises(tabiya.TabiyaError, match=cause):
        tabiya.fetch_games("twic", 1)
    assert (files_in(tmp_path), len(site.asked)) == ([], tries)


def test_a_file_that_fails_its_checksum_never_replaces_the_cached_one(site, tmp_path):
    whole = site.files[MONTH]
    path = tabiya.fetch_games("lichess", "2013-01")
    site.files[MONTH] = whole[:-1] + bytes([whole[-1] ^ 1])
    with pytest.raises(tabiya.TabiyaError, match="checksum"):
        tabiya.fetch_games("lichess", "2013-01", refresh=True)
    assert (files_in(tmp_path), path.read_bytes()) == ([path], whole)


def test_the_puzzles_are_checked_against_their_published_checksum(site, tmp_path):
    name, whole = "lichess_db_puzzle.csv.zst", site.files[MONTH]
    site.files["/sha256sums.txt"] = f"{hashlib.sha256(whole).hexdigest()}  {name}\n".encode()
    site.files[f"/{name}"] = whole[:-1] + bytes([whole[-1] ^ 1])
    with pytest.raises(tabiya.TabiyaError, match="checksum"):
        tabiya.fetch_games("puzzles")
    assert files_in(tmp_path) == []
    site.files[f"/{name}"] = whole
    assert tabiya.fetch_games("puzzles").read_bytes() == whole


def test_trouble_with_the_checksums_costs_no_second_download(site):
    site.mishaps = [None, *[(500, {})] * 5]
    with pytest.raises(tabiya.TabiyaError, match="sha256sums"):
        tabiya.fetch_games("lichess", "2013-01")
    del site.files[SUMS]
    with pytest.warns(tabiya.TabiyaWarning, match="not verified"):
        assert tabiya.fetch_games("lichess", "2013-01").read_bytes() == site.files[MONTH]
    assert site.starts == [0, len(site.files[MONTH]) - 1]


def test_two_programs_do_not_write_one_download(site, tmp_path):
    (tmp_path / "cache/twic").mkdir(parents=True)
    with (
        filelock.FileLock(tmp_path / "cache/twic/.twic1g.zip.lock"),
        pytest.raises(tabiya.InputError, match="Wait"),
    ):
        tabiya.fetch_games("twic", 1)
    assert not site.asked


@pytest.mark.parametrize(
    ("source", "item", "path"),
    [
        ("player", "Tal", "/players/Tal.zip"),
        ("opening", "ModernBenoni6e4", "/openings/ModernBenoni6e4.zip"),
        ("broadcast", "2024-01", "/broadcast/lichess_db_broadcast_2024-01.pgn.zst"),
        ("lichess", "2013-02", "/standard/lichess_db_standard_rated_2013-02.pgn.zst"),
    ],
)
def test_each_source_asks_for_its_own_path(site, cli, source, item, path):
    cli("fetch", source, item, status=1)
    assert site.asked == [path]


def test_a_name_cannot_leave_its_folder(site):
    with pytest.raises(tabiya.InputError, match="names nothing"):
        tabiya.fetch_games("player", "../Tal")
    assert not site.asked
