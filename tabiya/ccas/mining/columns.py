from tabiya.concepts.items import ItemColumns as ItemColumns  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
