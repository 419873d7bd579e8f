from tabiya.structures.atlas import Atlas as Atlas  # fmt: skip  # forwards
from tabiya.structures.atlas import places_named as places_named  # fmt: skip  # forwards
from tabiya.structures.atlas import read_atlas as read_atlas  # fmt: skip  # forwards
from tabiya.structures.atlas import read_structures as read_structures  # fmt: skip  # forwards
