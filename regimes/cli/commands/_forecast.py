"""``regimes forecast``: the chance of each event that the settings ask about, with its record."""

from typing import Any

from regimes.cli._inputs import load
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.report._files import json_text
from regimes.research._document import Document, provenance, table_of
from regimes.research._inputs import Inputs
from regimes.research.sections._questions import forecast_row


def run(
    settings: Settings,
    target: str | None,
    features: list[str] | None,
    model: str | None,
    horizon: int | None,
    depth: float | None,
    json: bool,
) -> Status:
    flags = {"target": target, "features": features, "model": model, "horizon": horizon}
    typed = {name: value for name, value in (flags | {"depth": depth}).items() if value is not None}
    if typed or not settings.forecasts:
        settings = settings.model_copy(update={"forecasts": _with_one_more(settings, typed)})
    document = _document(settings, load(settings))
    if json:
        print(json_text(document), end="")
    else:
        from regimes.cli._forecast_text import print_forecasts  # JSON needs no rich
        from regimes.cli._terminal import warn

        warn(document.inputs.values())
        print_forecasts(document.rows("forecasts"))
    return Status.of(document)


def _with_one_more(settings: Settings, typed: dict[str, Any]) -> dict[str, Any]:
    """The question of the flags goes beside the file's, so that its claim allows for them."""
    if "direction" in typed.get("features", ["direction"]):
        typed = {"lags": settings.lags} | typed
    name = typed.get("target", "direction").rpartition(":")[2]
    return settings.forecasts | {f"{name} 2" if name in settings.forecasts else name: typed}


def _document(settings: Settings, inputs: Inputs) -> Document:
    rows = [
        {"symbol": symbol, **forecast_row(answer)}
        for symbol, answers in inputs.answers.items()
        for answer in answers.values()
    ]
    names = {"forecasts", "series", "detector", "evaluate_from", "min_train", "seed"}
    origin = provenance(inputs.markets, settings.seed)
    with_skill = sum(row["has_skill"] for row in rows)
    conclusion = f"Forecasts that have shown skill: {with_skill} of {len(rows)}."
    tables = {"forecasts": table_of(rows)}
    return Document(settings.model_dump(include=names), origin, inputs.failures, tables, conclusion)
