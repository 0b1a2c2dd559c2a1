from ._laplace import Cases as Cases
from ._laplace import Logits as Logits
from ._laplace import Prior as Prior
from ._walk import Plan as Plan
from ._walk import Walked as Walked
from ._walk import walk as walk
