"""The events of every run, and how far each destination of alerts has got through them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from regimes.report.sentences._news import news
from regimes.research._changes import Event

from ._database import insert, latest_state, stamp, store_state

_STILL_NEWS = pd.Timedelta(hours=12)
_COLUMNS = ("symbol", "kind", "before", "after", "subject", "as_of")
_LISTED = "destinations"
_LAST_WORD = """
    SELECT text FROM events WHERE as_of = ? AND symbol = ? AND kind = ? AND subject = ?
    ORDER BY id DESC"""


class Progress(NamedTuple):
    """The last event that went out whole, and how many characters of the next one's line did."""

    last_event: int
    characters: int = 0


class Unsent(NamedTuple):
    """An event that a destination has not had."""

    id: int
    symbol: str
    as_of: str
    text: str


def add_event(database: sqlite3.Connection, event: Event, text: str, now: pd.Timestamp) -> bool:
    """Store an event with its sentence, unless that was the day's last word on its subject.

    So news that two jobs share is sent once. No two orders are alike, as each has its number.
    """
    about = event.as_of, event.symbol, event.kind, event.subject
    if database.execute(_LAST_WORD, about).fetchone() == (text,):
        return False
    stored = event._replace(before=json.dumps(event.before), after=json.dumps(event.after))
    columns = dict(zip(_COLUMNS, stored, strict=False))
    insert(database, "events", **columns, seen_at=stamp(now), text=text)
    return True


def subscribe(database: sqlite3.Connection, destinations: Sequence[int], now: pd.Timestamp) -> None:
    """Give each new destination its place in the events.

    One that replaces another, as a corrected URL does, goes on from there. Any other starts with
    this evening's events.
    """
    if not destinations:
        return
    # Format 2 knew a destination by its place in the list.
    by_place = "SELECT DISTINCT destination FROM deliveries ORDER BY destination"
    listed = latest_state(database, _LISTED) or [key for (key,) in database.execute(by_place)]
    replaced = (key for key in listed if key not in destinations)
    for destination in destinations:
        if progress_of(database, destination) is None:
            former = next(replaced, None)
            start = None if former is None else progress_of(database, former)
            note_sent(database, destination, start or _before_this_evening(database, now), now)
    store_state(database, _LISTED, f"{now:%Y-%m-%d}", list(destinations))


def progress_of(database: sqlite3.Connection, destination: int) -> Progress | None:
    """None for a destination that the ledger has never had."""
    query = "SELECT last_event, characters FROM deliveries WHERE destination = ? ORDER BY id DESC"
    row = database.execute(query, (destination,)).fetchone()
    return row and Progress(*row)


def note_sent(
    database: sqlite3.Connection, destination: int, progress: Progress, now: pd.Timestamp
) -> None:
    """Move a destination on to ``progress``."""
    insert(database, "deliveries", destination=destination, **progress._asdict(), at=stamp(now))


def events_after(database: sqlite3.Connection, last_event: int) -> Iterator[Unsent]:
    """Oldest first. Format 2 stored no sentences, so those of its events are written now."""
    query = f"SELECT id, text, {', '.join(_COLUMNS)} FROM events WHERE id > ? ORDER BY id"
    for key, text, *fields in database.execute(query, (last_event,)).fetchall():
        event = Event(*fields)
        before, after = (json.loads(str(each)) for each in (event.before, event.after))
        said = text or news(event._replace(before=before, after=after))
        yield Unsent(key, event.symbol, event.as_of, said)


def _before_this_evening(database: sqlite3.Connection, now: pd.Timestamp) -> Progress:
    query = "SELECT coalesce(max(id), 0) FROM events WHERE seen_at < ?"
    return Progress(*database.execute(query, (stamp(now - _STILL_NEWS),)).fetchone())
