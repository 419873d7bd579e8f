from tabiya.structures.chapter_games import TYPICAL_SAMPLE as TYPICAL_SAMPLE  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import ChapterGames as Visits  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import evenly as evenly  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import typical_fen as typical_fen  # noqa  # fmt: skip  # forwards
