"""How symbols make one portfolio: the settings that the ``[portfolio]`` table holds."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from _regimes_base.checks import known_name
from strategies import momentum, portfolios

from ._method import Checked


class PortfolioOptions(Checked):
    """The arguments of `strategies.allocate` and `strategies.portfolio` that a job can set."""

    weighting: str = "equal"
    # By symbol, or by regime and then by symbol. Text names a function.
    weights: dict[str, float] | dict[str, dict[str, float]] | Callable[..., Any] | str | None = None
    regime_of: str | None = None
    target_volatility: Annotated[float, Field(ge=1e-4, le=3)] | None = None
    max_leverage: Annotated[float, Field(gt=0, le=20)] = 1.0
    top: Annotated[int, Field(ge=1)] | None = None
    lookback: Annotated[int, Field(ge=1)] | None = None
    skip: Annotated[int, Field(ge=0)] | None = None
    rebalance: str | None = None
    band: Annotated[float, Field(ge=0, le=1)] = 0.0
    benchmark: str | None = None
    equity: Annotated[float, Field(gt=0)] | None = None  # to give its risk in money

    @property
    def is_given(self) -> bool:
        """Whether the user set any."""
        return bool(self.model_fields_set)

    @property
    def weights_by_regime(self) -> dict[str, dict[str, float]]:
        """Empty unless ``weights`` has a table for each regime."""
        given = self.weights if isinstance(self.weights, dict) else {}
        return {regime: own for regime, own in given.items() if isinstance(own, dict)}

    @property
    def is_sized_by_risk(self) -> bool:
        """Whether the weights depend on each symbol's volatility."""
        return self.weighting != "equal" or self.target_volatility is not None

    @property
    def ranking(self) -> str:
        """What ``top`` chooses by, with the options that are not the usual ones."""
        options = self.model_dump(include={"lookback", "skip"}, exclude_none=True)
        return str(momentum.with_options(**options))

    @field_validator("weighting")
    @classmethod
    def _known_weighting(cls, given: str) -> str:
        return known_name("weighting", given, portfolios.WEIGHTINGS)

    @field_validator("weights", mode="before")
    @classmethod
    def _some_weights(cls, given: Any) -> Any:
        are_tables = (
            {isinstance(own, dict) for own in given.values()} if isinstance(given, dict) else {}
        )
        if len(are_tables) > 1:
            raise ValueError("weights mixes numbers and tables. Give a table for each regime.")
        if given == {} or (are_tables == {True} and not any(given.values())):
            raise ValueError("weights is empty. Give some, as in { SPY = 0.6 }, or leave it out.")
        return given

    @field_validator("rebalance")
    @classmethod
    def _known_calendar(cls, given: str | None) -> str | None:
        return given and known_name("rebalance", given, portfolios.CALENDARS)


class PortfolioPlan(PortfolioOptions):
    """With what the risk of each symbol is taken to be."""

    size_by: Literal["recent", "forecast"] = "forecast"
