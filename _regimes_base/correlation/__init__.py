"""How markets will move together: the one forecast of correlations, for risk and for sizing."""

from ._shocks import Shocks, shared_days
from ._walk import FEWEST_RETURNS, CorrelationWalk

__all__ = ["FEWEST_RETURNS", "CorrelationWalk", "Shocks", "shared_days"]
