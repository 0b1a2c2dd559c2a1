from ._limits import check_forward_size as check_forward_size
from ._limits import check_size as check_size
