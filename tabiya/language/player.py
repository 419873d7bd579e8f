from tabiya.language.models import LanguageModel as LanguageModel  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.language.models import load_language_model as load_language_model  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
