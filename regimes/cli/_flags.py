"""Every flag, declared once. A flag that is not given is None, so the settings file can speak."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Group = dict[str, object]  # each flag's annotation, by its name


def _flag(kind: Any, text: str, metavar: str | None = None, *names: str) -> object:
    return Annotated[kind | None, Option(*names, help=text, metavar=metavar, show_default=False)]


def _switch(name: str, text: str) -> object:
    return _flag(bool, text, None, name)


_SOURCES_HELP = "Price files or Yahoo tickers. With none: SPX, NDX and RUT."

GENERAL = {
    "sources": Annotated[
        list[str] | None, Argument(help=_SOURCES_HELP, metavar="[SOURCE]...", show_default=False)
    ],
    "config": _flag(Path, "A TOML settings file; flags override it.", "FILE.toml"),
    "verbose": _switch("--verbose", "Log each step, and show a traceback on an error."),
}
OFFLINE = {"offline": _switch("--offline", "Use the cache and never ask Yahoo.")}
DATA = {
    "sample": _switch(
        "--sample", "Use the sample: the S&P 500 and the Nasdaq Composite, 1999 to 2018."
    ),
    "start": _flag(str, "The first day, as 1999-01-01, 1999-01 or 1999.", "DATE"),
    "end": _flag(str, "The last day, included.", "DATE"),
    "symbol": _flag(str, "Pick one symbol from a file of several.", "NAME"),
    "date_order": _flag(
        str, "The order of day, month and year in dates such as 01/02/2024.", "dmy|mdy|ymd"
    ),
    "decimal": _flag(str, "The decimal mark in numbers such as 1,234.", ".|,"),
    "encoding": _flag(
        str, "The encoding of text files that are not UTF-8, such as cp1250 or gbk.", "NAME"
    ),
    "currency": _flag(str, "Convert all prices to this currency, such as USD.", "CODE"),
    "exchange_rates": _flag(
        list[str],
        "A file of exchange rates, such as EURUSD.csv, in place of Yahoo's. May be repeated.",
        "FILE",
    ),
    **OFFLINE,
}
HOLDINGS = {"holdings": _flag(Path, "What the account holds, as its broker exports it.", "FILE")}
ORDERS = {
    **HOLDINGS,
    "min_trade": _flag(float, "Give no order that is worth less than this.", "AMOUNT"),
    "fractions": _switch("--fractions", "Allow orders for a fraction of a share."),
    "out": _flag(Path, "The folder for orders.csv; regimes-output by default.", "DIR"),
}
TRADING = {
    "detector": _flag(
        str,
        "How the regimes are found. By volatility: quantile (the default), hmm (a hidden Markov "
        "model), jump or garch. Otherwise trend or FILE.py:FUNCTION.",
        "NAME",
    ),
    "cost_bps": _flag(
        float, "The cost of a trade, in basis points (0.01%) of its size; 1 by default.", "BP"
    ),
    "delay": _flag(int, "Bars between a signal and its trade; 0 by default.", "BARS"),
    "fill": _flag(
        str, "When orders fill: close (the default), next-open, overnight or intraday.", "FILL"
    ),
    "evaluate_from": _flag(str, "Warm up on all the history, and judge from this day.", "DATE"),
    "hindsight": _switch("--hindsight", "Allow your own rule or detector to look ahead."),
}
RATES = {
    "borrow_rate": _flag(float, "The yearly fee on shorts; 0.01 is 1%.", "RATE"),
    "cash_rate": _flag(
        str, "The yearly rate that cash earns, or a file or ticker of it, such as ^IRX.", "RATE"
    ),
    "cash_rate_unit": _flag(str, "The unit of that file or ticker.", "percent|fraction"),
}
CONTEXT = {
    "market": _flag(
        str, "An index that helps to forecast risk, or none; SPX for US tickers.", "SOURCE"
    ),
    "implied": _flag(
        list[str],
        "An implied volatility that helps to forecast risk, or none; VIX for US tickers. "
        "May be repeated.",
        "SOURCE",
    ),
}
SEED = {"seed": _flag(int, "The seed of every simulation; 0 by default.", "N")}
OUT = {"out": _flag(Path, "The folder to write to; regimes-output by default.", "DIR")}
PATHS = {"n_paths": _flag(int, "Paths in each simulation; 2000 by default.", "N", "--paths")}
REPORT = {
    "horizon": _flag(int, "Bars to simulate forward; 21 by default.", "BARS"),
    "title": _flag(str, "The report's title.", "TEXT"),
    "ledger": _flag(Path, "Show this ledger's live record too.", "FILE"),
}
TAIL = {
    "tail": _flag(float, "The chance of a loss beyond the value at risk; 0.01 by default.", "P")
}
RISK = {
    "horizons": _flag(
        list[int],
        "Bars ahead; a bar, a week and a month by default. May be repeated.",
        "BARS",
        "--horizon",
    ),
    **TAIL,
    **{name: TRADING[name] for name in ("detector", "evaluate_from", "hindsight")},
    "portfolio": _switch(
        "--portfolio", "Take the symbols as one portfolio, as a [portfolio] table does."
    ),
    "equity": _flag(float, "What the portfolio is worth, to give its losses in money.", "AMOUNT"),
    "replays": _flag(
        list[str],
        "Hold today's weights through this period too. May be repeated.",
        "FROM:TO",
        "--replay",
    ),
    "tests": _switch("--tests", "Print the tables of the forecast's record too."),
}
QUESTION = {
    "target": _flag(
        str, "The event: direction (the default), drawdown, regime or FILE.py:FUNCTION.", "EVENT"
    ),
    "features": _flag(
        list[str],
        "What the forecast may use: direction, regime, volatility, trend, calendar, a declared "
        "series or FILE.py:FUNCTION. May be repeated.",
        "NAME",
        "--feature",
    ),
    "model": _flag(
        str, "The model: naive-bayes, logistic, mixture, average or FILE.py:FUNCTION.", "MODEL"
    ),
    "horizon": _flag(int, "Bars ahead; 1, or 21 for a drawdown and 5 for a regime.", "BARS"),
    "depth": _flag(float, "The fall that counts as a drawdown; 0.05 by default.", "X"),
    **{name: TRADING[name] for name in ("detector", "evaluate_from")},
}
JSON = {"json": _switch("--json", "Print JSON in place of the table.")}
LEDGER_FILE: Group = {
    "sources": Annotated[
        str | None,
        Argument(
            help="The ledger; by default the settings file's.", metavar="FILE", show_default=False
        ),
    ]
}
EVENING = {
    "ledger": _flag(Path, "Keep and score each forecast and position in this file.", "FILE"),
    "only_changes": _switch(
        "--only-changes", "Print only what changed, and nothing if nothing did."
    ),
    "notify": _flag(
        list[str], "Send what changed to this Apprise URL, or to those in $REGIMES_NOTIFY.", "URL"
    ),
}
RULES = {
    "rules": _flag(
        list[str],
        "Test this rule in place of mean reversion and follow-through: a built-in rule's name, or "
        "FILE.py:FUNCTION. May be repeated.",
        "RULE",
        "--rule",
    )
}
PORTFOLIO = {
    "portfolio": _switch(
        "--portfolio", "Trade the symbols as one portfolio, as a [portfolio] table does."
    ),
    "weighting": _flag(
        str,
        "How the portfolio's weights are set; equal by default.",
        "equal|equal-risk|risk-parity",
    ),
    "top": _flag(int, "Hold only this many symbols: those with the highest momentum.", "N"),
    "regime_of": _flag(str, "Trade every symbol by this market's regimes.", "SOURCE"),
    "rebalance": _flag(
        str, "Trade only weekly, monthly, quarterly or yearly. With never, buy once.", "WHEN"
    ),
    "band": _flag(float, "Trade only when a weight is this far off; 0.05 is five points.", "X"),
}
BENCHMARK = {
    "benchmark": _flag(
        str, "Compare the portfolio with this market, in place of equal weights.", "SOURCE"
    )
}
RETURNS = {
    "returns": _flag(
        str, "A file of your own returns, to split by the regimes of up to five sources.", "FILE"
    ),
    "returns_unit": _flag(str, "Whether 1% is written as 1 or as 0.01.", "percent|fraction"),
    "returns_column": _flag(str, "Their column, if the file has several.", "NAME"),
}
WORKERS = {
    "scheduler": _flag(str, "A Dask scheduler to run on.", "ADDRESS"),
    "jobs": _flag(int, "Local cores to use; all by default.", "N"),
}
UNIVERSE = {
    **WORKERS,
    "full": _switch("--full", "With many symbols, compute everything for each of them."),
}
SWEEP = {
    **WORKERS,
    "format": _flag(str, "The table's format; csv by default.", "csv|parquet"),
    "walk_forward": _switch(
        "--walk-forward", "Also trade each year by the variant that was best before it."
    ),
}


def one_rule() -> Group:
    """The flags of ``[backtest]``, with one for each option of a built-in rule."""
    from regimes.research._rule_options import rule_names, rule_options  # imports NumPy

    names = ", ".join(
        name.replace("_", "-") for name in (*rule_names(), "pick_from_past", "trade_edges")
    )
    flags = {
        "rule": _flag(
            str,
            f"The rule: {names}, follow:FORECAST, avoid:FORECAST or FILE.py:FUNCTION. IBS is "
            "internal bar strength, and RSI the relative strength index.",
            "RULE",
        ),
        "regime": _flag(str, "Trade in this regime only.", "NAME"),
    }
    for name, by_rule in rule_options().items():
        first = next(iter(by_rule.values()))
        kind, text = first.kind, first.help
        defaults: dict[float, list[str]] = {}
        for rule, option in by_rule.items():
            if option.default is not None:
                defaults.setdefault(option.default, []).append(rule.replace("_", "-"))
        if kind is bool:
            flag = name.replace("_", "-")
            if on := defaults.get(True):
                text += f" The default for {' and '.join(on)}."
            flags[name] = _switch(f"--{flag}/--no-{flag}", text)
            continue
        for default, rules in defaults.items():
            whose = "" if len(rules) == len(rule_names()) else f" for {' and '.join(rules)}"
            text += f" Default {default:g}{whose}."
        flags[name] = _flag(kind, text, "N" if kind is int else "X")
    return flags | {
        "size_by": _flag(
            str, "Which volatility --target-volatility sizes a position by.", "recent|forecast"
        ),
    }
