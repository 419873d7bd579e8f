"""A release's atlas with rules for when a plan works. Every function works in the current folder."""

import tabiya


def store_conditions():
    """Needs Stockfish."""
    games = tabiya.read_games(tabiya.sample_games().sources, limit=120)
    book = tabiya.atlas(games, structures=1, min_games=10)
    tabiya.with_conditions(book, games, depth=4, sample=200, workers=1).save("atlas.json")


def read_conditions():
    (chapter,) = tabiya.read_atlas("atlas.json")
    return {
        str(plan): [
            [rule.sentence, rule.evidence]
            + [[shown.caption, plan.conditions.check(shown.fen).sentence] for _, shown in rule.examples]
            for rule in plan.conditions.rules
        ]
        for plan in chapter.plans
        if plan.conditions
    }
