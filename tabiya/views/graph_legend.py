from tabiya.views.graph_layout import node_colour as colour  # noqa  # fmt: skip  # forwards
