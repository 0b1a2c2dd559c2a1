from ._account import Account as Account
from ._chart import plot_account as plot_account
