"""The store on disk, the saving of files and the merging of edits, without a browser."""

import json
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st
from person import says_yes
from support import BENONI_FEN

import tabiya
from tabiya.workbench.documents import ConflictError, Document, merged
from tabiya.workbench.selections import SelectionForm
from tabiya.workbench.state import WorkbenchState
from tabiya.workbench.store import Store


def values(store, name="draft"):
    return [version["value"] for version in store.versions(name)]


def test_all_who_go_on_from_one_version_at_once_keep_theirs_in_private(kept_folder):
    Store("a.pl").keep("draft", "first", "start")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: Store("a.pl").keep("draft", str(n), n, replaces=["first"]), range(16)))
    Store("a.pl").keep("draft", "first", "start")  # a request that came late
    assert sorted(values(Store("a.pl"))) == list(range(16)) and not values(Store("b.pl"))
    (path,) = kept_folder.rglob("draft.json")
    assert [stat.S_IMODE(part.stat().st_mode) for part in (path, path.parent)] == [0o600, 0o700]
    assert json.loads(path.read_text()).items() >= {"kind": "workbench", "format_version": 1}.items()


@pytest.mark.parametrize(
    "change", [('"format_version": 1', '"format_version": 9'), ("]}", ""), ('"id"', '"x"')]
)
def test_an_entry_that_cannot_be_read_is_set_aside_and_told_of(change):
    store = Store("a.pl")
    store.keep("draft", "1", "old")
    path = store.folder / "draft.json"
    path.write_text(damaged := path.read_text().replace(*change))
    store.keep("draft", "2", "new")
    (aside,) = store.folder.glob("*.unread")
    assert (values(store), aside.read_text()) == (["new"], damaged) and str(aside) in store.notices[0]


def test_a_draft_belongs_to_its_file_by_any_name_and_beside_any_other(
    client_of, state, tmp_path, monkeypatch
):
    def post(route, lists, rules, **body):
        monkeypatch.setattr(state, "lists", Document(tmp_path / lists))
        monkeypatch.setattr(state, "rules", rules and Document(tmp_path / rules))
        return client_of(state).post(f"/api/{route}", json=body)

    def drafts(lists, rules):
        found = post("kept", lists, rules).json["versions"]
        return [version["value"] for name in ("lists", "rules") for version in found.get(name, ())]

    (tmp_path / "link.pl").symlink_to(tmp_path / "a.pl")
    for name in ("lists", "rules"):
        post("keep", "a.pl", "r.pl", name=name, id="1", value=name, replaces=[])
    assert (drafts("link.pl", None), drafts("b.pl", "r.pl")) == (["lists"], ["rules"])
    files_id = state.files_id
    assert post("save", "c.pl", None, text="% for b.pl", stamp="", files_id=files_id).status_code == 409
    assert not (tmp_path / "c.pl").exists()
    with pytest.raises(tabiya.InputError, match="is the list file too"):
        WorkbenchState(None, Document(tmp_path / "a.pl"), Document(tmp_path / "link.pl"))


def test_of_several_workbenches_that_save_at_once_only_one_writes(list_file):
    def save(number):
        try:
            return Document(list_file).save(f"% {number}\n", stamp) and f"% {number}\n"
        except ConflictError:
            return None

    stamp = Document(list_file).read()[1]
    with ThreadPoolExecutor(8) as pool:
        assert list(filter(None, pool.map(save, range(8)))) == [list_file.read_text()]


def test_a_file_keeps_its_line_ends(list_file):
    list_file.write_bytes(b"% Mine.\r\nrel(bK,[bgp]).\r\n")
    text, stamp = Document(list_file).read()
    Document(list_file).save(text + "% More.\n", stamp)
    assert list_file.read_bytes() == b"% Mine.\r\nrel(bK,[bgp]).\r\n% More.\r\n"


def test_a_file_in_a_legacy_code_page_is_copied_before_it_becomes_utf_8(list_file):
    list_file.write_bytes(old := "% Příliš žluťoučký kůň\nrel(bK,[bgp]).\n".encode("cp1250"))
    text, stamp = (document := Document(list_file)).read()
    document.save(text + "% More.\n", stamp)
    (copy,) = document.store.folder.glob("copy-*")
    assert copy.read_bytes() == old and str(copy) in document.store.notices[0]


@pytest.mark.parametrize(
    "text", ['[Event "?"]\n\n1. e4 *', "1. e4 e5", "id,moves\n1,e4", BENONI_FEN, '{"kind": "x"}']
)
def test_a_file_that_holds_something_else_is_not_opened_as_lists(tmp_path, lists, text):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(tabiya.InputError, match="is not a list file"):
        Document.of_file(path)
    path.write_text(lists)
    assert Document.of_file(path).read()[0] == lists


def test_deleting_or_changing_a_list_keeps_every_comment_and_clause(ask):
    text = "% 1\nrel(bK, /* 2 */ [bkB, % 3\n bgp]). % 4\nx(_) :- true. "
    text += "rel(wK,[wgp]). /* 5 */ y(1).\n% 6\nrel(wQ,[bQ]).% 7"
    for index, members in product(range(4), ([], ["bQ", "wep"])):
        edited = ask("edit", text=text, index=index, members=members)["text"]
        assert re.findall(r"\b\d\b|x\(_\) :- true\.", edited) == [*"1234", "x(_) :- true.", *"5167"]
        assert edited.count("rel(") == 3 + (bool(members) if index == 3 else -(not members))


def test_a_clause_that_both_changed_is_kept_whole_in_both_forms():
    base = "% a\nrel(bK,[bkB,\n  bgp]).\n% b\nrel(wK,[wgp]).\n"
    theirs, mine = base.replace("bkB", "bQ") + "% theirs", base.replace("bgp", "bhp").replace("% b\n", "")
    assert merged(base, theirs, mine) == (
        "% a\nrel(bK,[bQ,\n  bgp]).\nrel(bK,[bkB,\n  bhp]).\nrel(wK,[wgp]).\n% theirs\n"
    )


EDITS = st.lists(st.sampled_from(["keep", "drop", "change", "add"]), min_size=5, max_size=5)


@given(EDITS, EDITS)
def test_a_merge_has_every_new_line_and_every_old_one_that_neither_took_out(first, second):
    def edited(edits, who):
        forms = {"keep": ["old"], "drop": [], "change": [who], "add": ["old", who]}
        return [f"% {word} {place}\n" for place, edit in enumerate(edits) for word in forms[edit]]

    old, theirs, mine = edited(["keep"] * 5, ""), edited(first, "theirs"), edited(second, "mine")
    found = merged(*map("".join, (old, theirs, mine))).splitlines(keepends=True)
    assert sorted(found) == sorted({*theirs, *mine} - {*old} | {*theirs} & {*mine})


OTHER_GAMES = {"move": "8"}


def test_answers_stay_on_their_questions_with_other_games_and_even_without_the_model(ask, state, lists):
    deal, board, lines = ask("new_game", text=lists, game="guess", seed=0), chess.Board(BENONI_FEN), []
    for _ in range(22):
        turn = ask("guess", text=lists, lines=lines, deal=deal)
        lines.append(f"{'ny'[says_yes(turn['question'], board)]} {turn['pattern']}")
    before = ask("guess", text=lists, lines=lines, deal=deal)
    state.lists = Document(state.lists.path)  # as after a restart
    assert ask("guess", text="", lines=lines, deal=deal, choice=OTHER_GAMES) == before
    without_model = ask("guess", text=lists, lines=lines, deal={"model": "0" * 16}, choice=OTHER_GAMES)
    assert without_model["answers"] == before["answers"] and len(before["answers"]) == 22


def test_a_quiz_keeps_its_position_when_its_games_are_gone(ask, lists):
    game = {"text": lists, "seed": 3, "asked": ["Kg1", "...Bg7"], "give_up": True}
    deal = ask("new_game", text=lists, game="quiz", seed=3)
    assert ask("quiz", **game, deal=deal, choice={"source": "dropped-0"}) == ask("quiz", **game)
    assert ask("quiz", **game, choice=OTHER_GAMES)["pieces"] != ask("quiz", **game)["pieces"]


def test_a_model_goes_only_when_no_game_needs_it(sample):
    store, model = Store("a.pl"), tabiya.learn(sample)
    ids = [store.keep_model(model, in_use=())]
    ids += [store.keep_model(model, in_use=ids[:1]) for _ in range(5)]
    assert len(list(store.folder.glob("*.model"))) == 4 and store.model(ids[0]).positions == 400


def test_tabiya_never_plays_a_quiz_on_a_game_that_it_has_learned(state, random_file):
    few = WorkbenchState(tabiya.read_games(random_file, limit=5), state.lists, plies=tabiya.Plies(move=8))
    selection = few.selection(SelectionForm())
    quiz, model = selection.quiz((), seed=1)
    seen = {
        selection.positions.fen(row): seen for row, seen in enumerate(model.has_seen(selection.positions))
    }
    assert [fen for fen in seen if not seen[fen]] == [quiz.fen]
