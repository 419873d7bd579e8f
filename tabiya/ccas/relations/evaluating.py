from tabiya.ccas.relations.evaluation import RelationTest as RelationTest  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.ccas.relations.evaluation import query_of as query_of  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.ccas.relations.evaluation import pack as pack  # noqa  # fmt: skip  # forwards
from tabiya.ccas.relations.evaluation import scan as scan  # noqa  # fmt: skip  # forwards
