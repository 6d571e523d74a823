"""Gene selection for survival and binary outcomes, with validation that cannot leak."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The public names are listed in __init__.pyi, where type checkers and editors see them. Each is imported on
# first use, so that `survsel --help` and a single fit pay only for what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
