"""A player's atlas: each side of a structure, by colour and by years, against planted games."""

import random
import re
from collections import Counter, defaultdict

import chess
import numpy as np
import pytest
from scripted_games import CARLSBAD, FRENCH, LEVEL, board_after, read, scripted, toss

import tabiya
from tabiya.structures.atlas import read_atlas
from tabiya.structures.book import write_book
from tabiya.structures.builder import atlas
from tabiya.structures.dossier import periods


def test_a_player_has_each_side_of_a_structure_in_both_colours(tmp_path):
    games = tabiya.sample_games()
    rng, texts, scores = random.Random(4), [], defaultdict(list)
    reversed_games = defaultdict(int)
    chances = {
        "With the Carlsbad structure": 0.9,
        "Against the Carlsbad structure": 0.5,
        "Against the French chain": 0.1,
    }
    for name in rng.choices(list(chances), k=300):
        turned, has_it = rng.random() < 0.4, name != "Against the Carlsbad structure"
        result = toss(rng, chances[name] if has_it else 1 - chances[name])
        players = (
            {"White": "Pupil", "Black": "Other"} if has_it != turned else {"White": "Other", "Black": "Pupil"}
        )
        moves = FRENCH if "French" in name else f"{CARLSBAD} {LEVEL}"
        texts.append(scripted(moves, result, rng, turned=turned, **players))
        reversed_games[name] += turned
        scores[name].append((result == "1-0") == has_it)
    found = atlas(read(tmp_path, texts, player="Pupil"), against=games)
    assert {structure.name for structure in found} == set(chances)
    for name, chance in chances.items():
        assert found[name].games == len(scores[name])
        assert found[name].score.score == pytest.approx(np.mean(scores[name]))
        assert found[name].score.is_significant == (chance != 0.5)
        assert found[name].player_side == ("black" if name == "Against the Carlsbad structure" else "white")
    verdicts = {preference.name: preference for preference in found.preferences}
    assert {verdicts[name].verdict for name in chances} == {"seeks"}
    benoni = verdicts["With the Modern Benoni structure"]
    against = verdicts["Against the Modern Benoni structure"]
    assert (benoni.player_side, against.player_side) == ("black", "white")
    assert benoni.pattern == against.pattern and "[wdp=5]" in str(benoni.pattern)
    write_book(found, tmp_path / "atlas.html")
    page = re.sub("<[^>]*>", "", (tmp_path / "atlas.html").read_text("utf-8"))
    for name, won in scores.items():
        assert f"Pupil wins {sum(won)}, draws 0 and loses {len(won) - sum(won)}." in page
        assert f"In {reversed_games[name]} games the colours are reversed" in page
    assert "Pupil’s plans" in page and "The opponent’s plans" in page
    assert "White wins" not in page and "White’s plans" not in page
    as_black = found.player.black_games / 300
    pattern = benoni.pattern
    elsewhere = tabiya.find(games, pattern, ply="15-60", min_duration=8, colours="either").games / 400
    assert (benoni.verdict, benoni.against_share) == ("avoids", pytest.approx(as_black * elsewhere))


def test_a_dossier_counts_each_structure_by_colour_and_by_years(tmp_path, cli):
    """The pupil has White's pawns of the Carlsbad in 2020, in either colour, and of the French in 2024."""
    rng, texts, planted = random.Random(7), [], defaultdict(Counter)
    for _ in range(120):
        year, turned, result = rng.choice([2020, 2024]), rng.random() < 0.3, toss(rng)
        players = {"White": "Other", "Black": "Pupil"} if turned else {"White": "Pupil", "Black": "Other"}
        moves = f"{CARLSBAD} {LEVEL}" if year == 2020 else FRENCH
        texts.append(scripted(moves, result, rng, turned=turned, Date=f"{year}.01.01", **players))
        planted[year, "black" if turned else "white"][result] += 1
    games = read(tmp_path, texts, player="Pupil")
    printed = cli("atlas", "games.pgn", "--player", "Pupil", "-o", "book").stdout
    found = read_atlas(tmp_path / "book")
    assert found.player.periods == [(2020, 2020), (2024, 2024)]
    for (year, colour), results in planted.items():
        [record] = found.player.repertoire(colour, (year, year))
        assert record.structure == found.places("Carlsbad" if year == 2020 else "French")[0]
        assert (record.games, record.share) == (results.total(), 1)
        assert record.results == (results["1-0"], 0, results["0-1"])
        assert record.score.score == pytest.approx(results["1-0"] / results.total())
        assert len(record.moments) == record.games
    for place, chapter in enumerate(found):
        assert sum(record.games for record in found.player.by_colour(place)) == chapter.games
        assert tabiya.find(games, chapter).games == chapter.games
    assert f"Pupil as Black: {found.player.black_games} games" in printed
    assert re.search(r"With the Carlsbad structure .* 100(\.0)?% +0(\.0)?%", printed)
    board = board_after(CARLSBAD)
    assert found.locate(board, player=chess.WHITE).structure.name == "With the Carlsbad structure"
    assert found.locate(board, player=chess.BLACK) is None


def test_periods_have_about_as_many_games_each():
    years = np.repeat([0, *range(2001, 2011), 2020], [7, *[10] * 10, 100])
    assert periods(years) == [(2001, 2004), (2005, 2008), (2009, 2010), (2020, 2020)]
    assert periods(np.array([0, 2020, 2020])) == []
