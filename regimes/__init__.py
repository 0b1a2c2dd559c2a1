"""Volatility regimes, and whether mean reversion or follow-through pays in them."""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
