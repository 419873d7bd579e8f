from tabiya.structures.atlas import Atlas as Atlas  # noqa  # fmt: skip  # forwards
from tabiya.structures.atlas import places_named as places_named  # noqa  # fmt: skip  # forwards
from tabiya.structures.atlas import read_atlas as read_atlas  # noqa  # fmt: skip  # forwards
from tabiya.structures.atlas import read_structures as read_structures  # noqa  # fmt: skip  # forwards
