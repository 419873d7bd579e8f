import tabiya


def test_a_motif_of_either_colour_is_scored_for_the_side_that_plays_it(ask):
    found = ask("find", query={"pattern": "[wR.rank=7]", "either": True, "anywhere": True})
    motif = tabiya.Motif("rook", (tabiya.Pattern.parse("[wR.rank=7]"),))
    assert found["score"] == tabiya.find(tabiya.sample_games(), motif).results.score
    assert found["score_for"] == "the side that plays it"


def test_a_chapter_lists_the_games_that_it_counts(ask):
    chapter = ask("chapter", number=1)
    query = {"pattern": chapter["sought"], "either": True, "anywhere": True}
    found = ask("find", query=query)
    assert (found["total"], found["score"]) == (chapter["games"], chapter["score"])
    assert found["total"] < ask("find", query=query | {"pattern": chapter["pattern"]})["total"]
    assert ask("replay", query=query, row=found["games"][0]["row"])["marks"]
