"""What the page may ask. Each function in ``ROUTES`` answers a POST of JSON to ``/api/<its name>``."""

from collections.abc import Callable

from tabiya.workbench.routes import (
    atlas,
    choosing,
    concepts,
    editing,
    games,
    kept,
    motifs,
    naming,
    playing,
    worth,
)
from tabiya.workbench.state import Reply

_FUNCTIONS: tuple[Callable[..., Reply], ...] = (
    *(choosing.state, choosing.selection, choosing.structures),
    *(editing.check, editing.edit, editing.built_in, editing.merge, editing.save),
    *(kept.kept, kept.keep),
    *(concepts.concepts, concepts.card, concepts.graph, concepts.gexf, concepts.overview),
    *(naming.names, naming.name, naming.rename, naming.unname, naming.own_names),
    *(games.games, games.game, games.find, games.replay),
    *(atlas.atlas, atlas.chapter, atlas.model_game, motifs.motif),
    *(worth.worth, worth.suggestion, worth.suggestions),
    *(playing.new_game, playing.guess, playing.quiz),
)
ROUTES = {function.__name__: function for function in _FUNCTIONS}
