"""How markets will move together: the one forecast of correlations, for risk and for sizing."""

from ._shocks import Shocks, shared_days
from ._walk import Correlations

__all__ = ["Correlations", "Shocks", "shared_days"]
