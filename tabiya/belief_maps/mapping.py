from tabiya.belief_maps.maps import belief_map as belief_map  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.belief_maps.maps import board_fit as board_fit  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
