from ._answer import Answer as Answer
from ._asking import Asking as Asking
from ._features import require_features as require_features
from ._question import OwnFunction as OwnFunction
from ._question import Question as Question
from ._question import as_questions as as_questions
