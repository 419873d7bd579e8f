"""What the page may ask. Each function in ``ROUTES`` answers a POST of JSON to ``/api/<its name>``."""

from collections.abc import Callable

from tabiya.workbench.routes import atlas, choices, concepts, documents, games, graph, motifs, names, quizzes
from tabiya.workbench.state import Reply

_FUNCTIONS: tuple[Callable[..., Reply], ...] = (
    *(choices.state, choices.selection, choices.structures),
    *(documents.check, documents.edit, documents.built_in, documents.merge, documents.save),
    *(documents.kept, documents.keep),
    *(concepts.concepts, concepts.card, concepts.worth, concepts.suggestion, graph.overview),
    *(names.names, names.name, names.rename, names.unname, names.own_names),
    *(games.find, games.replay),
    *(atlas.atlas, atlas.chapter, atlas.model_game, motifs.motif),
    *(atlas.counted_games, atlas.counted_game),
    *(quizzes.new_game, quizzes.guess, quizzes.quiz),
)
ROUTES = {function.__name__: function for function in _FUNCTIONS}
