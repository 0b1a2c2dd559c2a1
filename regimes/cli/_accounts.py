"""How ``regimes backtest`` prints an account's order, its benchmark and a portfolio's parts."""

from _regimes_base.wording import capitalised
from regimes.report.sentences import _findings as findings
from regimes.report.sentences._formats import count, number, signed
from regimes.research._document import Document, Row

from ._terminal import estimate, say, table

_MOST_SYMBOLS_PRINTED = 25


def print_heading(document: Document) -> None:
    """What the portfolio holds, and on what terms."""
    verdict, n_symbols = document.rows("verdict")[0], len(document.tables["symbols"])
    say(
        f"A portfolio of {count(n_symbols, 'symbol')}, {verdict['first']:%Y-%m-%d} to "
        f"{verdict['last']:%Y-%m-%d}. {verdict['description']} {findings.terms(document.settings)}",
        "bold",
    )


def print_parts(document: Document) -> None:
    """Each symbol's part, the benchmark and the correlations."""
    symbols = document.tables["symbols"]
    largest = symbols["contribution"].abs().nlargest(_MOST_SYMBOLS_PRINTED).index.sort_values()
    table(
        {
            "Symbol": row["symbol"],
            "Mean weight": number(row["weight"], ".1%"),
            "Return a year": signed(row["contribution"], ".2%"),
            "Share of risk": number(row["risk_share"], ".0%"),
            "Next weight": number(row["target"], ".1%"),
            "Trade": signed(row["trade"], ".1%"),
        }
        for row in symbols.loc[largest].to_dict("records")
    )
    if interest := document.rows("verdict")[0]["interest"]:
        say(f"Interest on cash and leverage adds {signed(interest, '.2%')} a year.\n", "dim")
    if len(largest) < len(symbols):
        say(f"Those are the {len(largest)} that made or lost most; the files have all.\n", "dim")
    print_benchmark(document.rows("benchmark"))
    if "correlations" in document.tables:
        row = document.rows("correlations")[0]
        say(f"{row['conclusion']} (the regimes of {row['regime_of']}).")


def print_benchmark(against: list[Row]) -> None:
    """One account beside its benchmark, held at the same risk."""
    name, leverage = against[0]["name"], against[0]["leverage"]
    table(
        {
            "Metric": row["metric"],
            "Strategy": number(row["book"], style),
            capitalised(name): number(row["unscaled"], style),
            "At the same risk": number(row["benchmark"], style),
            "Difference (95%)": estimate(row, "difference", style),
        }
        for row in against
        for style in [".2f" if row["metric"] == "sharpe" else ".1%"]
        if row["metric"] != "volatility"
    )
    say(f"{against[0]['conclusion']}, held at {leverage:.2f} times its size to match the risk.")
