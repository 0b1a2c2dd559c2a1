from ._bets import Bets as Bets
from ._metrics import Sums as Sums
from ._metrics import metrics_from as metrics_from
from ._one_symbol import run_rules as run_rules
from ._pricing import Pricing as Pricing
from ._terms import FILLS as FILLS
from ._terms import Terms as Terms
from ._years import Timeline as Timeline
