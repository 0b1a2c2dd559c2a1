from ._allocation import WEIGHTINGS as WEIGHTINGS
from ._allocation import weigh as weigh
from ._charts import plot_weights as plot_weights
from ._orders import CALENDARS as CALENDARS
