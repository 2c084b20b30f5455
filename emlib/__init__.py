"""Find the metabolic pathways behind flux and expression data."""

import lazy_loader

__version__ = "0.2.1"

# Names load on first use, so that `emlib --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
