from tabiya.language.narratives import narrate as narrate  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
