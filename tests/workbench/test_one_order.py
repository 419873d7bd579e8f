"""The terminal, the report, the workbench and the probes show the same concepts first."""

import html
import re
from pathlib import Path

import pytest
from support import games_in, write_games

import tabiya
from tabiya.loading.mined_targets import mined_targets
from tabiya.loading.targets import labelled_positions
from tabiya.workbench.documents import Document
from tabiya.workbench.state import WorkbenchState

LISTS = "rel(wN,[wN.on,wN.outpost]).\nrel(bR.file,[bR.on]).\nrel(bK,[bkB,bgp]).\n"


@pytest.fixture(scope="module")
def games(sample_pgn, tmp_path_factory):
    first = games_in("\n\n".join(map(str, sample_pgn[:80])))
    for number, game in enumerate(first):
        game.headers["Date"] = f"{2000 + number % 2}.01.01"
    return write_games(tmp_path_factory.mktemp("order") / "games.pgn", first)


@pytest.mark.parametrize(
    ("started_with", "form"), [({}, {}), ({}, {"years": "2000"}), ({"years": "2000"}, {})], ids=str
)
def test_every_place_shows_one_order(cli, client_of, games, started_with, form):
    Path("my.pl").write_text(LISTS)
    years = ["--years", 2000] if started_with or form else []
    command = ["mine", games, "--lists", "my.pl", "--no-names", *years]
    found = cli(*command, "-o", "c.json", "-o", "c.html", "--json")
    shortlist = found["shortlist"]
    assert len(shortlist) > 10
    assert found["concepts"][0]["peculiarity"]["place"] == ("other_games" if years else "other_moves")

    printed = re.findall(r"\[.*\]", re.sub(r"&\s+", "& ", cli(*command).stdout))
    assert printed == shortlist

    cli("report", "c.json", "--no-names", "-o", "later.html")
    for name in ("c.html", "later.html"):
        shown = re.findall(r'data-ranked="1".*?<code>(.*?)</code>', Path(name).read_text("utf-8"), re.DOTALL)
        assert list(map(html.unescape, shown)) == shortlist

    state = WorkbenchState(tabiya.read_games(games, **started_with), Document(Path("my.pl")))
    asked = {"text": LISTS, "support": "0.05", "choice": form}
    cards = client_of(state).post("/api/concepts", json=asked).json["concepts"]
    assert [card["pattern"] for card in cards[: len(shortlist)]] == shortlist
    assert cards[0]["peculiarity"] == str(tabiya.read_concepts("c.json").get(shortlist[0]).peculiarity)

    targets = labelled_positions(tabiya.read_games(games), ["c.json"], top=5, count=50, view="white").targets
    assert [target.concept.notation() for target in targets] == shortlist[:5]


def test_concepts_mined_for_probes_come_in_the_order_of_mine(games):
    chosen, move = tabiya.read_games(games, years=2000), tabiya.Plies(move="15-20")
    targets = mined_targets(chosen, view="white", count=100, top=3, plies=move).labelled.targets
    relations = [target.concept.id for target in targets if target.family == "relation"]
    ranked = [
        concept.id for concept in tabiya.mine(chosen, "strategy", move="15-20", min_support=0.02).top(9)
    ]
    assert len(relations) == 3 and relations == [id_ for id_ in ranked if id_ in relations]
