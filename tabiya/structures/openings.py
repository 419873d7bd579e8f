from tabiya.structures.names import commonest_openings as commonest_openings  # noqa  # fmt: skip  # forwards
from tabiya.structures.names import opening_of as opening_of  # noqa  # fmt: skip  # forwards
