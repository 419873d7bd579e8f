from tabiya.structures.discovery import AtlasGames as Collection  # noqa  # fmt: skip  # forwards
from tabiya.structures.discovery import ChapterCandidate as Entry  # noqa  # fmt: skip  # forwards
