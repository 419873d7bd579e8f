from tabiya.loading.prolog import RuleFiles as RuleFiles  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.loading.prolog import read_rule_files as read_rule_files  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
