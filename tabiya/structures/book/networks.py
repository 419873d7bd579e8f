from tabiya.structures.book.maps import NetworkScore as NetworkScore  # fmt: skip  # forwards
