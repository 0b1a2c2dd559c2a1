"""The tables of a ledger, and the way there from each earlier format."""

import sqlite3

FORMAT_VERSION = 3
APPLICATION_ID = 0x52474D53  # "RGMS": tells a ledger from any other SQLite file

_FIGURES = ("horizon", "subject", "value", "baseline", "expected", "spread", "error")
DAILY_KINDS = ("direction", "position")

# No table has a unique key but its id, because REPLACE deletes through one and fires no trigger.
_TABLES = {
    "markets": "name TEXT NOT NULL, symbol TEXT NOT NULL",
    "moves": """market INTEGER NOT NULL REFERENCES markets, start TEXT NOT NULL, date TEXT NOT NULL,
        start_close REAL NOT NULL, open REAL, close REAL NOT NULL, tick REAL NOT NULL,
        seen_at TEXT NOT NULL""",
    "models": """market INTEGER NOT NULL REFERENCES markets, name TEXT NOT NULL,
        label TEXT NOT NULL, role TEXT NOT NULL, recipe TEXT NOT NULL, outputs BLOB""",
    "runs": """model INTEGER NOT NULL REFERENCES models, as_of TEXT NOT NULL, made_at TEXT NOT NULL,
        live INTEGER NOT NULL, provisional INTEGER NOT NULL, replaces INTEGER REFERENCES runs,
        close REAL NOT NULL, regime TEXT, verdict TEXT, data_sha256 TEXT NOT NULL, terms TEXT""",
    "entries": """run INTEGER NOT NULL REFERENCES runs, kind TEXT NOT NULL,
        horizon INTEGER NOT NULL, subject TEXT NOT NULL, value REAL NOT NULL, low REAL, high REAL,
        baseline REAL, expected REAL, spread REAL, error REAL""",
    "results": """entry INTEGER NOT NULL REFERENCES entries, date TEXT NOT NULL,
        outcome REAL NOT NULL, scored_at TEXT NOT NULL""",
    "states": "job TEXT NOT NULL, as_of TEXT NOT NULL, state TEXT NOT NULL",
    "events": """symbol TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, before TEXT,
        after TEXT, as_of TEXT NOT NULL, seen_at TEXT NOT NULL, text TEXT""",
    "deliveries": """destination INTEGER NOT NULL, last_event INTEGER NOT NULL, at TEXT NOT NULL,
        characters INTEGER NOT NULL DEFAULT 0""",
    "orders": """account INTEGER NOT NULL, symbol TEXT NOT NULL, as_of TEXT NOT NULL,
        trade REAL NOT NULL, fill TEXT NOT NULL, held REAL NOT NULL, target REAL NOT NULL,
        waits INTEGER NOT NULL, amends INTEGER REFERENCES orders, shares REAL, price REAL,
        amount REAL, given_at TEXT NOT NULL""",
}
_INDEXES = {
    "moves_of_market": "moves (market)",
    "models_of_market": "models (market)",
    "runs_of_model": "runs (model, as_of, live)",
    "runs_replaced": "runs (replaces) WHERE replaces IS NOT NULL",
    "entries_of_run": "entries (run)",
    # With the two around it, this has all that the daily job reads of past years.
    "daily_entries": f"entries (run, kind, {', '.join(_FIGURES)}) WHERE kind IN {DAILY_KINDS}",
    "results_of_entry": "results (entry, id, outcome)",
    "states_of_job": "states (job)",
    "events_of_symbol": "events (as_of, symbol)",
    "orders_of_day": "orders (account, as_of)",
    "deliveries_to": "deliveries (destination)",
}
_VIEWS = {
    # Each entry that stands, with its latest outcome.
    "standing": """
        SELECT entries.id, markets.id AS market_id, models.id AS model_id, markets.name AS symbol,
            as_of, models.name AS model, kind, horizon, subject, value, low, high, baseline,
            expected, spread, error, made_at, live, close, regime, verdict, data_sha256, terms,
            results.date AS outcome_date, outcome, scored_at
        FROM markets CROSS JOIN models ON models.market = markets.id
        CROSS JOIN runs ON runs.model = models.id CROSS JOIN entries ON entries.run = runs.id
        LEFT JOIN results ON results.id = (SELECT max(id) FROM results WHERE entry = entries.id)
        WHERE runs.id NOT IN (SELECT replaces FROM runs WHERE replaces IS NOT NULL)""",
    # The two tables of format 1.
    "forecasts": """
        SELECT id, symbol, as_of, model, made_at, live, close, regime, value AS p_up,
            low AS p_up_low, high AS p_up_high, baseline AS base_rate, verdict, data_sha256
        FROM standing WHERE kind = 'direction'""",
    "outcomes": """
        SELECT id, outcome_date, outcome AS outcome_return, scored_at
        FROM standing WHERE kind = 'direction' AND outcome IS NOT NULL""",
}
_REFUSE = "BEGIN SELECT RAISE(ABORT, 'a ledger is never rewritten'); END"

_FROM_FORMAT_1 = (
    "INSERT INTO markets (name, symbol) SELECT DISTINCT symbol, symbol FROM old_forecasts",
    """INSERT INTO models (market, name, label, role, recipe)
        SELECT DISTINCT markets.id, model, model, 'forecasts', ''
        FROM old_forecasts JOIN markets USING (symbol)""",
    # A day that had not come when its forecast was made was mistyped: the real one may replace it.
    """INSERT INTO runs SELECT old.id, models.id, as_of, made_at, live, as_of > made_at, NULL,
            close, regime, verdict, data_sha256, NULL
        FROM old_forecasts AS old JOIN markets USING (symbol)
        JOIN models ON models.market = markets.id AND models.name = old.model""",
    """INSERT INTO entries (id, run, kind, horizon, subject, value, low, high, baseline)
        SELECT id, id, 'direction', 1, '', p_up, p_up_low, p_up_high, base_rate
        FROM old_forecasts""",
    """INSERT INTO results (entry, date, outcome, scored_at)
        SELECT id, outcome_date, outcome_return, scored_at FROM old_outcomes ORDER BY id""",
    # The outcomes are all that format 1 knew of a market's prices, and their rounding is unknown.
    """INSERT INTO moves (market, start, date, start_close, close, tick, seen_at)
        SELECT DISTINCT markets.id, as_of, outcome_date, close, close * (1 + outcome_return),
            CASE WHEN close = round(close, 2) THEN 0.01 ELSE 0.0001 END, scored_at
        FROM old_forecasts JOIN old_outcomes USING (id) JOIN markets USING (symbol)
        WHERE outcome_date <= scored_at""",
    "DROP TABLE old_outcomes",
    "DROP TABLE old_forecasts",
)
_FROM_FORMAT_2 = (
    "DROP INDEX IF EXISTS events_of_day",
    "ALTER TABLE events ADD COLUMN text TEXT",
    "ALTER TABLE deliveries ADD COLUMN characters INTEGER NOT NULL DEFAULT 0",
)


def create(database: sqlite3.Connection) -> None:
    """Make the tables that a database lacks."""
    for table, columns in _TABLES.items():
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, {columns})")
        database.execute(
            f"CREATE TRIGGER IF NOT EXISTS keep_{table}_from_replace BEFORE INSERT ON {table} "
            f"WHEN EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id) {_REFUSE}"
        )
        for change in ("update", "delete"):
            database.execute(
                f"CREATE TRIGGER IF NOT EXISTS keep_{table}_from_{change} "
                f"BEFORE {change} ON {table} {_REFUSE}"
            )
    for index, columns in _INDEXES.items():
        database.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {columns}")
    for view, query in _VIEWS.items():
        database.execute(f"CREATE VIEW IF NOT EXISTS {view} AS {query}")
        for change in ("insert", "update", "delete"):
            database.execute(
                f"CREATE TRIGGER IF NOT EXISTS guard_{view}_from_{change} "
                f"INSTEAD OF {change} ON {view} {_REFUSE}"
            )
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Bring a ledger of an earlier format to this one, inside the caller's transaction."""
    if version == 2:
        for statement in _FROM_FORMAT_2:
            database.execute(statement)
        create(database)
        return
    for table in ("forecasts", "outcomes"):
        database.execute(f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table}")
    for table in ("outcomes", "forecasts"):
        database.execute(f"DROP TABLE {table}")
    create(database)
    for statement in _FROM_FORMAT_1:
        database.execute(statement)
