from ._account import Account as Account
