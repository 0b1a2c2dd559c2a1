"""From the settings file, and the flags that override it, to one `Settings`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from _regimes_base.checks import as_identifier
from regimes.data._sources import is_ticker
from regimes.research._method import SettingsError

from ._own_code import file_of
from ._settings import NAMING_CODE, TABLES, WATCHED, Settings


def read_settings(path: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """The settings in the TOML file at ``path``, overridden by each flag that is not None.

    Relative paths in the file start from the file's folder, so a job can run from anywhere.

    Examples
    --------
    >>> settings = read_settings(end="2014-06", lookback=2)
    >>> settings.end, settings.backtest.lookback
    (datetime.date(2014, 6, 30), 2)
    """
    values = {} if path is None else _read_file(Path(path).expanduser())
    flags = {name: value for name, value in flags.items() if value not in (None, [])}
    if "sources" in flags or flags.get("sample"):
        values.update(sources=(), sample=False)
    detector = values.get("detector", {}).get("name", "quantile")
    if "cash_rate" in flags:  # the file's unit was for its own rate
        values.get("backtest", {}).pop("cash_rate_unit", None)
    for name, value in flags.items():
        if name not in Settings.model_fields:
            table = next(table for table, kind in TABLES.items() if name in kind.model_fields)
            values.setdefault(table, {})[name] = value
            continue
        values.get("grid", {}).pop("rule" if name == "rules" else name, None)
        # The detector that the file names keeps its options.
        if name != "detector" or as_identifier(value) != as_identifier(detector):
            values[name] = value
    settings = Settings.checked(values)
    _require_units(settings)
    settings._file, settings._typed = None if path is None else Path(path), frozenset(flags)
    return settings


def _require_units(settings: Settings) -> None:
    """Checked once the flags are in, since the file may give one half and a flag the other."""
    if settings.returns is None and (settings.returns_unit or settings.returns_column):
        raise SettingsError("returns_unit and returns_column go with a file: --returns FILE.")
    if settings.exchange_rates and not settings.currency:
        raise SettingsError("exchange_rates convert prices to a currency: give --currency CODE.")
    for name in sorted(settings.model_fields_set & {"names", "min_trade", "fractions"}):
        if settings.holdings is None:
            raise SettingsError(f"{name} goes with a broker's file: give --holdings FILE.")
    rate, rate_unit = settings.backtest.cash_rate, settings.backtest.cash_rate_unit
    for flag, source, unit in (
        ("--returns-unit", settings.returns, settings.returns_unit),
        ("--cash-rate-unit", rate, rate_unit),
    ):
        if isinstance(source, str) and unit is None:
            raise SettingsError(
                f"Say how {source} writes 1%: {flag} percent if as 1, or fraction if as 0.01."
            )


def _read_file(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    values = Settings.checked(written, str(path)).model_dump(exclude_unset=True)
    _start_paths_from(path.parent, values)
    return values


def _start_paths_from(folder: Path, values: dict[str, Any]) -> None:
    for name in values.keys() & {"out", "ledger", "returns", "holdings"}:
        values[name] = str(folder / Path(values[name]).expanduser())
    values["sources"] = [_source_in(folder, source) for source in values.get("sources", ())]
    if isinstance(pairs := values.get("exchange_rates"), dict):
        pairs |= {pair: _source_in(folder, source) for pair, source in pairs.items()}
    elif pairs:
        values["exchange_rates"] = [_source_in(folder, source) for source in pairs]
    if (market := values.get("market")) and (folder / market).suffix:  # else a symbol or a ticker
        values["market"] = _source_in(folder, market)
    if implied := values.get("implied"):
        values["implied"] = [_source_in(folder, source) for source in implied]
    declared = values.get("series", {})
    declared |= {name: _source_in(folder, source) for name, source in declared.items()}
    for name in values.get("detector", {}).keys() & set(WATCHED):
        values["detector"][name] = _watched_in(folder, values["detector"][name], declared)
    if isinstance(rate := values.get("backtest", {}).get("cash_rate"), str):
        values["backtest"]["cash_rate"] = _source_in(folder, rate)
    for name in values.get("portfolio", {}).keys() & {"regime_of", "benchmark"}:
        if (folder / values["portfolio"][name]).is_file():  # else a symbol or a ticker
            values["portfolio"][name] = str(folder / values["portfolio"][name])
    for name in values.keys() & NAMING_CODE:
        values[name] = _code_in(folder, values[name])


def _source_in(folder: Path, source: str) -> str:
    """``source`` as a path from ``folder``; a ticker stays as it is."""
    file = folder / Path(source).expanduser()
    return source if is_ticker(source) and not file.is_file() else str(file)


def _watched_in(folder: Path, value: object, declared: Mapping[str, str]) -> object:
    """``value`` with each source in it starting from ``folder``; a declared name is none."""
    if isinstance(value, Mapping):
        return {name: _watched_in(folder, item, declared) for name, item in value.items()}
    if isinstance(value, list):
        return [_watched_in(folder, item, declared) for item in value]
    return _source_in(folder, value) if isinstance(value, str) and value not in declared else value


def _code_in(folder: Path, value: object) -> object:
    """``value`` with each FILE.py:FUNCTION in it starting from ``folder``."""
    if isinstance(value, Mapping):
        return {key: _code_in(folder, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_code_in(folder, item) for item in value]
    if (file := file_of(value)) is None:
        return value
    return str(folder / Path(file).expanduser()) + str(value).removeprefix(file)
