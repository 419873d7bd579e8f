from tabiya.structures.names import commonest_openings as commonest_openings  # fmt: skip  # forwards
from tabiya.structures.names import opening_of as opening_of  # fmt: skip  # forwards
