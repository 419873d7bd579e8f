from tabiya.loading.names import ConceptResolver as ConceptResolver  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.loading.names import as_statement as as_statement  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
