from tabiya.centaur.manager_rules import ManagerRules as ManagerRules  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.centaur.manager_rules import learn_manager_rules as learn_manager_rules  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
