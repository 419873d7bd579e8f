import pytest
from support import needs_prolog

import tabiya

TEXT = """\
rel(bK,[bkB]).

% The old way to write an accent.
concept('cha\\xee\\ne', P) :- piece(P, white, knight, c4).
title('cha\\xee\\ne', 'Tal\\'s 50%. plan').
concept(knight(Side), P) :- concept('chaîne', P), piece(P, Side, knight, _).
press :: if not knight(white) then "A knight. Move it.".
"""


def test_a_concept_is_renamed_wherever_it_is_used_and_nothing_else_is():
    renamed = tabiya.with_concept_renamed(TEXT, "knight(black)", "Horse's  leap")
    expected = TEXT.replace("knight(", "horses_leap(").replace(
        "_).\n", "_).\ntitle(horses_leap(_), 'Horse\\'s leap').\n"
    )
    assert renamed == expected
    renamed = tabiya.with_concept_renamed(TEXT, "chaîne", "Plan A+", taken=["plan_a_plus"])
    assert renamed.count("plan_a_plus_2") == 3 and "Tal" not in renamed and "cha" not in renamed


def test_a_concept_is_removed_with_its_comment_and_title():
    lines = TEXT.splitlines(keepends=True)
    assert tabiya.without_concept(TEXT, "chaîne") == "".join(lines[:2] + lines[5:])
    assert tabiya.without_concept(TEXT, "other") == TEXT


def test_lists_and_clauses_keep_their_lines():
    lists, clauses = tabiya.lists_and_clauses(TEXT + "rel(wK,[\n wgp]).\n")
    assert clauses == TEXT.removeprefix("rel(bK,[bkB]).").rstrip()
    assert tabiya.written_lists(lists) == tabiya.RelevanceLists([("bK", ["bkB"]), ("wK", ["wgp"])])
    assert lists.index("rel(wK") == len(TEXT)


@needs_prolog
def test_any_title_is_written_readably_and_read_back():
    titles = ["Chaîne d'or", "Plan A-", "Plan A+", "Ёж \\ 50%", "e4-e5"]
    text = "".join(tabiya.concept_clause(title, tabiya.Pattern.parse("[bK=g8]")) for title in titles)
    assert [concept.name for concept in tabiya.Rules.parse(text).own_concepts] == titles
    assert "Chaîne" in text and "Ёж" in text and "concept(e4_e5," in text
    with pytest.raises(tabiya.InputError, match="a letter or a digit"):
        tabiya.concept_name("+-")


@needs_prolog
def test_rules_check_mentions_a_replaced_library_concept(cli, tmp_path):
    (tmp_path / "a.pl").write_text(
        "concept(mine, _).\nconcept(queens_off, _).\nconcept(hedgehog(black), _).\n"
    )
    told = cli("rules", "check", "a.pl").stderr
    assert "a.pl:2:1: this replaces the library's concept queens_off. That also changes rook_ending." in told
    assert "hedgehog(black)" in told and told.count("replaces") == 2
