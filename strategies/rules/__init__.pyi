from ._decisions import DecidedPositions as DecidedPositions
from ._decisions import OwnRule as OwnRule
from ._decisions import decide as decide
from ._per_regime import decide_by_regime as decide_by_regime
from ._rule import Option as Option
