from tabiya.views.graphs import graph_view_data as graph_view_data  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
