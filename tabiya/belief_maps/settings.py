from tabiya.language.settings import LanguageModelSettings as LanguageModelSettings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.language.settings import MoveModelSettings as MoveModelSettings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
