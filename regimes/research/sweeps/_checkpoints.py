"""Finished batches on disk, each named by a hash of everything that went into it."""

import hashlib
import logging
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.writing import replacing
from regimes.data import Market
from regimes.research._policies import USUAL_RULES
from regimes.research._rules import has_target
from strategies import Terms
from strategies.evidence import LuckRecords

from ._batches import Batch, Outcome
from ._variants import Trade

FORMAT = 1
# The release that last changed what a batch computes. Raise it, and no older file is reused.
ARITHMETIC = "0.3.0"
# Rules that are always fully long or short, with no interest or fee, count as they first did.
_FIRST_ARITHMETIC = "0.1.0"

_EVIDENCE = "evidence_"

logger = logging.getLogger("regimes.sweep")


class Checkpoint:
    """A folder of outcomes. Sweeps may share one, since other inputs give other file names."""

    def __init__(self, folder: str | os.PathLike[str], markets: Mapping[str, Market]) -> None:
        self.folder = Path(folder).expanduser()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._markets = markets

    def load(self, batch: Batch) -> Outcome | None:
        """The batch's outcome, if a sound copy is stored."""
        path = self._path(batch)
        if path is None or not path.exists():
            return None
        try:
            with path.open("rb") as file, np.load(file) as stored:
                columns = dict(stored)
            evidence = LuckRecords(*(columns.pop(_EVIDENCE + name) for name in LuckRecords._fields))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            logger.warning("Computing again what %s held, because it is damaged: %s", path, error)
            return None
        columns.setdefault("borrowed", np.zeros(len(evidence.t)))  # release 0.1 charged no fee
        if "tested" not in columns:
            columns["tested"] = batch.tested_days(columns)
        return Outcome(columns, evidence)

    def save(self, batch: Batch, outcome: Outcome) -> None:
        """Store the outcome, unless the batch runs a user's own code."""
        if path := self._path(batch):
            evidence = {_EVIDENCE + name: part for name, part in outcome.evidence._asdict().items()}
            arrays: dict[str, Any] = outcome.columns | evidence
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, **arrays)

    def _path(self, batch: Batch) -> Path | None:
        if batch.runs_own_code:  # no hash can tell that a function is unchanged
            return None
        inputs = (
            _FIRST_ARITHMETIC if all(map(_is_plain, batch.trades)) else ARITHMETIC,
            self._markets[batch.symbol].digest,
            [labeller.detector for labeller in batch.labellers],  # a repr shows every setting
            [_described(trade) for trade in batch.trades],
            batch.regimes,
            batch.resampling,
            # Left out at their defaults, like the terms.
            *([batch.first] if batch.first else []),
            *([batch.size_by, batch.context.digest] if batch.size_by != "recent" else []),
        )
        digest = hashlib.sha256(repr(inputs).encode() + batch.days.tobytes())
        return self.folder / f"v{FORMAT}-{digest.hexdigest()}.npz"


def _is_plain(trade: Trade) -> bool:
    (swept, terms), rule = trade, trade.swept.rule
    is_whole = not (has_target(rule) or getattr(rule, "long_only", False))
    is_free = terms.cash_rate is None and not terms.borrow_rate
    return swept.settings["rule"] in USUAL_RULES and is_whole and is_free


def _described(trade: Trade) -> tuple[object, ...]:
    """Terms at their defaults are left out, so that a new term does not void every checkpoint."""
    swept, terms = trade
    usual = vars(Terms(terms.cost_bps, terms.delay))
    own = vars(terms).copy()
    if isinstance(rates := terms.cash_rate, pd.Series):
        own["cash_rate"] = pd.util.hash_pandas_object(rates).sum()
    unusual = [(name, value) for name, value in own.items() if value != usual[name]]
    return swept.settings["rule"], swept.options, terms.cost_bps, terms.delay, *unusual
