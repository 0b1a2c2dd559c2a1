"""What a backtest and a portfolio give their user: figures, a verdict and the next order."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
