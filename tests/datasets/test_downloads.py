import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tabiya


@pytest.fixture
def site(random_file, tmp_path, monkeypatch):
    """A mirror on loopback: issue 1 is whole, 2 is cut off, 3 is an error page, the rest are missing."""
    packed, asked = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w") as archive:
        archive.write(random_file, "twic.pgn")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = {
                "/zips/twic1g.zip": packed.getvalue(),
                "/zips/twic2g.zip": packed.getvalue(),
                "/zips/twic3g.zip": b"<html>",
            }.get(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body[:500] if "2" in self.path and body else body or b"")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TABIYA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TABIYA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_a_download_is_cached_and_comes_with_its_terms(site, cli):
    first = cli("fetch", "twic", "1")
    assert "personal use only" in first.stderr
    assert len(tabiya.read_games(first.stdout.strip()).table()) == 60
    assert cli("fetch", "twic", "1", "--json")["files"] == [first.stdout.strip()]
    assert len(site) == 1


@pytest.mark.parametrize(("item", "cause"), [(2, "was cut"), (3, "whole .zip"), (4, "404")])
def test_a_failed_download_says_why_and_keeps_nothing(site, tmp_path, item, cause):
    with pytest.raises(tabiya.TabiyaError, match=cause):
        tabiya.fetch_games("twic", item)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("source", "item", "path"),
    [
        ("player", "Tal", "/players/Tal.zip"),
        ("opening", "ModernBenoni6e4", "/openings/ModernBenoni6e4.zip"),
        ("broadcast", "2024-01", "/broadcast/lichess_db_broadcast_2024-01.pgn.zst"),
        ("lichess", "2013-01", "/standard/lichess_db_standard_rated_2013-01.pgn.zst"),
    ],
)
def test_each_source_asks_for_its_own_path(site, cli, source, item, path):
    cli("fetch", source, item, status=1)
    assert site == [path]


def test_a_name_cannot_leave_its_folder(site):
    with pytest.raises(tabiya.InputError, match="names nothing"):
        tabiya.fetch_games("player", "../Tal")
    assert not site
