from tabiya.structures.chapter_games import TYPICAL_SAMPLE as TYPICAL_SAMPLE  # fmt: skip  # forwards
from tabiya.structures.chapter_games import ChapterGames as Visits  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import evenly as evenly  # fmt: skip  # forwards
from tabiya.structures.chapter_games import typical_fen as typical_fen  # fmt: skip  # forwards
