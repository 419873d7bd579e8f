"""Limits on games, each above anything real. ``docs/formats.md`` lists them for users."""

MAX_PLIES = 20_000  # the 75-move rule ends every game by ply 17,697
MAX_GAME_BYTES = 8 << 20
MAX_TAGS = 1_000
MAX_TAG_BYTES = 65_536
MAX_NESTING = 1_000
MAX_MOVE_NUMBER = 100_000
MAX_ROW_BYTES = 1 << 20
MAX_JSON_BYTES = 256 << 20  # of a document, which is parsed whole
