"""What a settings file or a flag can say, and what is refused."""

import datetime
import inspect
import os
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import Field, ValidationInfo, create_model, field_validator, model_validator

from _regimes_base.checks import as_identifier
from _regimes_base.clock import Clock
from _regimes_base.currencies import currency_code
from regimes.data._options import known_encoding, named_day
from regimes.research._method import Checked, Method, TermsOptions
from regimes.research._portfolio_options import PortfolioOptions
from regimes.research._rule_options import rule_options
from regimes.research._rules import NOTHING_TO_SIZE
from regimes.research._workers import Workers

from ._own_code import file_of

FORMAT_VERSION = 1
DEFAULT_SOURCES = ("SPX", "NDX", "RUT")
NAMING_CODE = {"rules", "detector", "backtest", "portfolio", "grid", "forecasts"}  # FILE.py:NAME
_READING = {"symbol", "date_order", "decimal", "encoding", "offline"}
_READING |= {"closes_at", "currency", "currencies", "exchange_rates"}
WATCHED = ("markets", "series")  # the options of a detector that may name files

Unit = Literal["percent", "fraction"]


class _FileTable(Checked):
    """A table of the settings file, which says where a misplaced key belongs."""

    @classmethod
    def _refuse(cls, key: str) -> NoReturn:
        if cls is Settings and (table := _table_of(key)):
            raise ValueError(f"{key} belongs under [{table}].")
        _refuse_under_table(key)
        super()._refuse(key)


_OPTION_FIELDS: dict[str, Any] = {
    name: (next(iter(by_rule.values())).kind | None, None)
    for name, by_rule in rule_options().items()
}
# The rules check the values.
_RuleOptions: Any = create_model("RuleOptions", __base__=_FileTable, **_OPTION_FIELDS)


class RuleSettings(_RuleOptions):
    """The ``[backtest]`` table: one rule, its options, and the terms on which it trades."""

    rule: str | float | dict[str, str | float] = "mean_reversion"
    regime: str | None = None
    borrow_rate: Annotated[float, Field(ge=0, le=1)] = 0.0
    cash_rate: float | str | None = None  # text is a file or a ticker
    cash_rate_unit: Unit | None = None

    @property
    def is_given(self) -> bool:
        """Whether the user chose a rule, a regime or an option; rates alone are no rule."""
        return bool(self.model_fields_set - {"borrow_rate", "cash_rate", "cash_rate_unit"})

    @property
    def options(self) -> dict[str, Any]:
        """Those of the rule that were given."""
        return self.model_dump(include=set(_OPTION_FIELDS), exclude_none=True)

    @field_validator("rule")
    @classmethod
    def _as_in_python(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {regime: _spelt(rule) for regime, rule in given.items()}
        return _spelt(given)

    @field_validator("cash_rate")
    @classmethod
    def _number_or_source(cls, given: float | str | None) -> float | str | None:
        try:
            return None if given is None else float(given)
        except ValueError:
            if str(given).endswith("%"):
                raise ValueError(f"cash_rate is a fraction: 0.04 for 4%; got {given}.") from None
            return given


class PortfolioSettings(_FileTable, PortfolioOptions):
    """The ``[portfolio]`` table: how the symbols make one portfolio."""

    @field_validator("weights")
    @classmethod
    def _weights_or_code(cls, given: Any) -> Any:
        if isinstance(given, str) and not file_of(given):
            raise ValueError("weights are a table such as { SPY = 0.6 }, or FILE.py:FUNCTION.")
        return given


_Jobs = Annotated[int, Field(ge=1, le=4_096)] | None


class SweepSettings(_FileTable):
    """The ``[sweep]`` table: where a sweep runs and what it writes."""

    scheduler: str | None = None
    jobs: _Jobs = None
    format: Literal["csv", "parquet"] = "csv"
    n_resamples: Annotated[int, Field(ge=100)] = 1_000
    walk_forward: bool = False


class Settings(_FileTable, TermsOptions, Method):
    """Everything that a settings file or a flag can say."""

    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    sources: tuple[str, ...] = ()
    sample: bool = False
    symbol: str | None = None
    start: datetime.date | None = None
    end: datetime.date | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    currency: str | None = None
    currencies: dict[str, str] = Field(default_factory=dict)
    exchange_rates: tuple[str, ...] | dict[str, str] = ()
    holdings: Path | None = None
    names: dict[str, str] = Field(default_factory=dict)  # ours, by the broker's
    min_trade: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    fractions: bool = False
    offline: bool = False
    market: str | Literal[False] | None = None
    implied: tuple[str, ...] | Literal[False] | None = None
    title: str | None = None
    out: Path = Path("regimes-output")
    ledger: Path | None = None
    returns: str | None = None
    returns_unit: Unit | None = None
    returns_column: str | None = None
    jobs: _Jobs = None
    scheduler: str | None = None
    full: bool = False
    rules: tuple[str | dict[str, Any], ...] = ()
    series: dict[str, str] = Field(default_factory=dict)
    closes_at: dict[str, str] = Field(default_factory=dict)
    forecasts: dict[str, dict[str, Any]] = Field(default_factory=dict)
    detector: dict[str, Any] = Field(default_factory=dict)
    backtest: RuleSettings = Field(default_factory=RuleSettings)
    portfolio: PortfolioSettings = Field(default_factory=PortfolioSettings)
    sweep: SweepSettings = Field(default_factory=SweepSettings)
    grid: dict[str, Any] = Field(default_factory=dict)
    _file: Path | None = None
    _typed: frozenset[str] = frozenset()

    @field_validator("symbol", "title", mode="before")
    @classmethod
    def _text(cls, given: Any) -> Any:
        # pydantic's own coercion refuses, in 2.9, file names that the locale cannot decode.
        return str(given) if type(given) is int else given

    @field_validator("sources", "exchange_rates", "rules", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("market", "implied", mode="before")
    @classmethod
    def _sources_or_none(cls, given: Any, about: ValidationInfo) -> Any:
        named = _texts(given)
        if given in ([], ()) or [each.lower() for each in named] in ([""], ["none"]):
            return False
        return named if isinstance(given, str) and about.field_name == "implied" else given

    @field_validator("detector", mode="before")
    @classmethod
    def _name_or_table(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            _refuse_under_table(key)
        return {"name": given} if isinstance(given, str) else given

    @field_validator("series", mode="before")
    @classmethod
    def _sources_by_name(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError('series is a table, [series], with lines such as vix = "VIX.csv".')
        return given

    @field_validator("forecasts", mode="before")
    @classmethod
    def _tables_by_name(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and all(isinstance(each, dict) for each in given.values())):
            raise ValueError("each forecast is a table with a name, such as [forecasts.fall].")
        for key in (key for table in given.values() for key in table):
            if key not in ("horizon", "lags"):
                _refuse_under_table(key)
        return given

    @field_validator("closes_at", mode="before")
    @classmethod
    def _times_by_name(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError('closes_at is a table, [closes_at], with lines such as N225 = "XTKS".')
        return {name: str(Clock.of(time)) for name, time in given.items()}

    @field_validator("date_order", mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> Any:
        return given and as_identifier(given)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _day_month_or_year(cls, given: Any, about: ValidationInfo) -> Any:
        if not isinstance(given, str | int):
            return given
        return named_day(str(about.field_name), given).item()

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        return None if given is None else known_encoding(given)

    @field_validator("currency")
    @classmethod
    def _code(cls, given: str | None) -> str | None:
        return None if given is None else currency_code(given)

    @field_validator("out", "ledger", "holdings")
    @classmethod
    def _from_home(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for ~typo)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end}).")
        if self.sample and self.sources:
            raise ValueError("Give either sources or the sample, not both.")
        tables = [self.backtest.model_dump(), self.portfolio.model_dump(), self.grid, *self.rules]
        sized = any(isinstance(each, dict) and each.get("target_volatility") for each in tables)
        if self.size_by != "recent" and not sized and self.portfolio.weighting == "equal":
            raise ValueError(NOTHING_TO_SIZE)
        return self

    @property
    def files(self) -> list[str | Path | None]:
        """Whatever a job with these settings reads or keeps."""
        code = map(file_of, _texts(self.model_dump(include=set(NAMING_CODE))))
        named = self.returns, self.portfolio.regime_of, self.portfolio.benchmark
        outside = (
            *_texts([self.detector.get(name) for name in WATCHED]),
            str(self.backtest.cash_rate),
            *named,
        )
        return [
            *self.sources,
            self._file,
            self.ledger,
            self.holdings,
            *_texts(self.exchange_rates),
            *self.series.values(),
            *_texts([self.market, self.implied]),
            *outside,
            *code,
        ]

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments of `load_markets` that say how to read the sources."""
        return self.model_dump(include=_READING)

    @property
    def file(self) -> Path | None:
        """The settings file, if there is one."""
        return self._file

    @property
    def typed(self) -> frozenset[str]:
        """Those that were given as flags, and so are meant for this very command."""
        return self._typed

    @property
    def workers(self) -> Workers:
        """Where a study runs."""
        return Workers(self.jobs, self.scheduler)

    @property
    def method(self) -> Method:
        """The part of the settings that a study takes."""
        return Method(**self.model_dump(include=set(Method.model_fields)))


# A flag that is not a setting at the top of the file belongs to the first of these that has it.
TABLES: dict[str, type[Checked]] = {
    "backtest": RuleSettings,
    "portfolio": PortfolioSettings,
    "sweep": SweepSettings,
}


def _refuse_under_table(key: str) -> None:
    """In TOML, a line added at the end of the file falls into the last table."""
    if key in Settings.model_fields and key != "series":  # a detector has one too
        raise ValueError(f"{key} belongs at the top of the file, before any [table].")


def _table_of(key: str) -> str | None:
    """The tables that have ``key``, for one that was written at the top of the file."""
    from regimes.detectors import DETECTORS

    tables = [*(("detector", detector) for detector in DETECTORS.values()), *TABLES.items()]
    having = {name: None for name, kind in tables if key in inspect.signature(kind).parameters}
    return "] or [".join(having) or None


def _texts(value: object) -> list[str]:
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _spelt(rule: str | float) -> str | float:
    """A constant as a number, and a built-in rule's name as Python has it."""
    if not isinstance(rule, str):
        return float(rule)
    try:
        return float(rule)
    except ValueError:
        return rule if ":" in rule or file_of(rule) else as_identifier(rule)
