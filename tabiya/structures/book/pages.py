"""The book as one HTML page, and its chapters and dossier one at a time, for the workbench."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tabiya.datasets.table import GameTable
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import diagrams, words
from tabiya.structures.book.counts import GameList, game_lists, record_name
from tabiya.structures.book.maps import AtlasMap, NetworkScores
from tabiya.structures.book.study import AnnotatedGame
from tabiya.structures.library import volume_json, volume_size
from tabiya.structures.moments import Moments
from tabiya.views.pages import page_text

GAMES_IN_PAGE = 5_000  # the most that the page itself holds, at about 1.5 MB

_TEMPLATES = Path(__file__).with_name("templates")


class Book:
    """An atlas as it is shown. Networks' ``scores`` go on its chapters."""

    def __init__(self, atlas: Atlas, scores: NetworkScores | None = None) -> None:
        self.atlas, self.scores = atlas, scores or {}
        self.lists, self.map = game_lists(atlas), AtlasMap(atlas, self.scores)
        self._by_volume: dict[Moments, list[GameList]] = defaultdict(list)
        for found in self.lists.values():
            if found.games and found.moments and found.volume:
                self._by_volume[found.volume].append(found)

    def opens(self, key: str) -> bool:
        """Whether the games behind a count can be listed."""
        found = self.lists[key]
        return bool(found.games and found.moments and self.atlas.library.has(found.volume))

    @property
    def fits_in_page(self) -> bool:
        """Whether the page can hold all the games itself."""
        return sum(map(len, self._by_volume)) <= GAMES_IN_PAGE

    def volumes(self, most: int | None = None) -> Iterator[dict[str, Any]]:
        """Each chapter's games with their lists; with ``most``, only so many of the highest-rated in all."""
        size = None if most is None else volume_size(list(map(len, self._by_volume)), most)
        for chapter, lists in self._by_volume.items():
            if (games := self.atlas.library.volume(chapter)) is not None:
                kept = GameTable(games.arrow.slice(0, size))
                yield volume_json(chapter, kept, {found.key: _list_json(found) for found in lists})

    def page(self, *, with_games: bool) -> str:
        """The whole book. Without its games, it loads them from the library beside it."""
        models = [[AnnotatedGame(game, chapter) for game in chapter.model_games] for chapter in self.atlas]
        return self._render(
            "atlas.html",
            data={
                "games": [[game.viewer_data() for game in chapter] for chapter in models],
                "map": self.map.view_data(self.opens),
                "volumes": {
                    found.key.partition("-")[0]: chapter.id
                    for chapter, lists in self._by_volume.items()
                    for found in lists
                },
            },
            volumes=list(self.volumes(GAMES_IN_PAGE)) if with_games else [],
        )

    def chapter(self, place: int) -> str:
        """The text of one chapter, as a fragment of HTML for ``chapter.js`` and ``chapter.css``."""
        return self._render("chapter.html", structure=self.atlas[place], number=place + 1)

    def dossier(self) -> str:
        """What the atlas says of its player, and beside the games it was set against; likewise a fragment."""
        return self._render("dossier.html")

    def _render(self, template: str, **context: Any) -> str:
        shared = {"book": self, "atlas": self.atlas, "words": words, "diagrams": diagrams}
        helpers = {"annotated": AnnotatedGame, "record_name": record_name}
        return page_text(_TEMPLATES / template, **shared, **helpers, **context)


def _list_json(found: GameList) -> Mapping[str, Any]:
    """What ``GameList`` in ``lists.js`` takes."""
    assert found.moments
    return {
        "title": found.title,
        "games": found.games,
        "packed": found.moments.packed,
        "marks": found.marks,
        "points": found.points,
        "side": found.seen_from,
    }
