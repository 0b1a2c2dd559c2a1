from ._metrics import Scorer as Scorer
from ._scores import RECENT_YEARS as RECENT_YEARS
from ._scores import scored_rows as scored_rows
from ._yes_or_no import MODELS as MODELS
from ._yes_or_no import never_impossible as never_impossible
