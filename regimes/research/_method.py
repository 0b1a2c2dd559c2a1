"""How an analysis is run: the settings that the library and the command line share."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, NoReturn, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from _regimes_base.checks import known_name, unknown
from regimes.data._options import named_day
from strategies import FILLS, Terms
from strategies.simulation import check_forward_size


class SettingsError(ValueError):
    """A setting, flag or settings file that cannot be used."""


@contextmanager
def as_settings_error() -> Iterator[None]:
    """Blame the settings for what the library refuses."""
    try:
        yield
    except ValueError as error:
        raise SettingsError(str(error)) from error


class Checked(BaseModel):
    """A table of settings that refuses what it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                cls._refuse(key)
        return given

    @classmethod
    def _refuse(cls, key: str) -> NoReturn:
        raise ValueError(unknown("setting", key, cls.model_fields))

    @classmethod
    def checked(cls, values: dict[str, Any], origin: str = "") -> Self:
        """The table that ``values`` describe, or a one-line error that starts with ``origin``."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"][:2])
            if first["type"] == "value_error":
                problem = str(first["ctx"]["error"])
            else:
                problem = f"{first['msg']}; got {first['input']!r}."
            if problem.startswith(f"{place} "):
                place = ""
            raise SettingsError(": ".join(filter(None, (origin, place, problem)))) from None


class TermsOptions(Checked):
    """The `strategies.Terms` that stand at the top of a settings file, within a study's limits."""

    cost_bps: Annotated[float, Field(ge=0, le=1_000)] = Terms.cost_bps
    delay: Annotated[int, Field(ge=0, le=250)] = Terms.delay
    fill: str = Terms.fill

    @field_validator("fill")
    @classmethod
    def _known_fill(cls, given: str) -> str:
        return known_name("fill", given, FILLS)

    def terms_at(self, borrow_rate: float, cash_rate: float | pd.Series | None) -> Terms:
        """The whole terms, with these rates."""
        with as_settings_error():
            return Terms.of(
                Terms(self.cost_bps, self.delay, self.fill),
                borrow_rate=borrow_rate,
                cash_rate=cash_rate,
            )


class Method(Checked):
    """How a study is run. Each upper limit is far above real use."""

    evaluate_from: datetime.date | None = None
    hindsight: bool = False
    lags: Annotated[int, Field(ge=1, le=100)] = 5
    min_train: Annotated[int, Field(ge=20)] = 504
    n_paths: Annotated[int, Field(ge=100, le=1_000_000)] = 2_000
    horizon: Annotated[int, Field(ge=1, le=10_000)] = 21
    tail: Annotated[float, Field(ge=1e-6, le=0.5)] = 0.01
    size_by: Literal["recent", "forecast"] = "recent"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @field_validator("evaluate_from", mode="before")
    @classmethod
    def _first_day(cls, given: Any) -> Any:
        try:
            return None if given is None else named_day("start", given).item()
        except ValueError:
            raise ValueError(
                f"evaluate_from must be a date like 2014-06-21, 2014-06 or 2014; got {given!r}."
            ) from None

    @model_validator(mode="after")
    def _can_be_simulated(self) -> Self:
        check_forward_size(self.n_paths, self.horizon)
        return self
