from tabiya.structures.book.maps import NetworkScore as NetworkScore  # noqa  # fmt: skip  # forwards
