"""Find the concepts in chess games, and test who has them.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that
``import tabiya`` costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
