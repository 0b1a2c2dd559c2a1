from ._forecast import Forecast as Forecast
from ._scoring import Scoring as Scoring
