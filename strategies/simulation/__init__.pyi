from ._future_rules import RuleOrByRegime as RuleOrByRegime
from ._limits import check_forward_size as check_forward_size
