"""The list of commands. A new one is a line here and a module in ``commands``."""

from collections.abc import Collection

import typer

from regimes import __version__

from . import _flags as flags
from ._running import Command

_RULE = (flags.DATA, flags.CONTEXT, flags.one_rule, flags.TRADING, flags.RATES, flags.PORTFOLIO)
_RULES = (flags.DATA, flags.CONTEXT, flags.RULES, flags.TRADING, flags.RATES)
_SIMULATION = (flags.RETURNS, flags.PATHS, flags.SEED, flags.OUT)
_COMMANDS = (
    Command(
        "report",
        "Study the markets and write report.html, results.json and CSV tables.",
        (*_RULES, flags.REPORT, flags.HOLDINGS, flags.TAIL, *_SIMULATION, flags.UNIVERSE),
    ),
    Command(
        "today",
        "Print the orders to place, what changed, and what you could lose.",
        (*_RULE, flags.TAIL, flags.SEED, flags.JSON, flags.EVENING, flags.ORDERS, flags.UNIVERSE),
    ),
    Command(
        "risk",
        "Forecast what each market, or your whole portfolio, could lose.",
        (flags.DATA, flags.CONTEXT, flags.RISK, flags.HOLDINGS, flags.JSON, flags.WORKERS),
    ),
    Command(
        "forecast",
        "Give the chance of any event, such as a 5% fall, with its record.\n\n"
        "It answers each [forecasts.NAME] of the settings file, and the question of the flags.",
        (flags.DATA, flags.QUESTION, flags.SEED, flags.JSON, flags.WORKERS),
    ),
    Command(
        "ledger",
        "Print a ledger's live record beside the backtest's.",
        (flags.LEDGER_FILE, flags.JSON),
    ),
    Command(
        "backtest",
        "Backtest one rule or a portfolio; write its series, metrics and checks.",
        (*_RULE, flags.BENCHMARK, *_SIMULATION, flags.UNIVERSE),
    ),
    Command(
        "classic",
        "Repeat the 2014 low-volatility study, which uses hindsight.\n\n"
        "The original ran from --start 1999-01-01 to --end 2014-06-20.",
        (flags.DATA, flags.SEED, flags.OUT),
    ),
    Command(
        "sweep",
        "Try every variant in the settings file's [grid], and count them all.\n\n"
        "A stopped sweep resumes when it is run again with the same --out.",
        (*_RULES, flags.SWEEP, flags.SEED, flags.OUT),
    ),
    Command("fetch", "Bring the cache of Yahoo prices up to date.", (flags.OFFLINE,)),
)


def application(words: Collection[str] | None = None) -> typer.Typer:
    """The ``regimes`` command. Given the ``words`` typed, it skips the flags of the rest."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        epilog="Exit status: 0 done, 1 failed, 2 bad usage, "
        "3 done but some data was stale or missing, or an alert failed.",
    )
    app.callback()(_overview)
    for command in _COMMANDS:
        command.add_to(app, with_flags=words is None or command.name in words)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"regimes {__version__}")
        raise typer.Exit


def _overview(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Find a market's regime, forecast what you could lose, and test whether a rule has an edge.

    To try it with no network: regimes report --sample
    """
