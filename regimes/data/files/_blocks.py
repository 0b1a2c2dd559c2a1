"""Which columns of a table make up each symbol's prices."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from _regimes_base.reading.errors import DataError, NoPricesError, listing, quoted
from _regimes_base.reading.fields import Fields, closes_in, fields_by_symbol, with_return
from _regimes_base.reading.layout import TICKER, Layout
from _regimes_base.reading.names import BARS, CLOSES, FIELDS, RANGE, Meaning, meaning
from _regimes_base.reading.numbers import parse_numbers

from ._behaviour import moves_like_a_price, no_header

_VAGUE_CLOSES = ("price", "last", "latest", "prc")


@dataclass(frozen=True)
class Block:
    """The columns of one symbol or, with a column of symbols, of all of them."""

    symbol: str  # empty if the table does not say
    date: int
    fields: Fields
    bare: bool = False  # a column taken for closes because its name says nothing else


def price_blocks(layout: Layout) -> list[Block]:
    """Every symbol's columns, as far as their names tell."""
    if not layout.table.names:
        return [Block("", layout.date, _fields_by_position(layout))]
    groups = _groups(layout)
    priced = {name: fields for name, fields in groups.items() if closes_in(fields)}
    own = groups.get("", {})
    values = [place for place in layout.with_role("value") if layout.kind(place) == "number"]
    if "" not in priced and values and not any(len(fields) > 1 for fields in priced.values()):
        priced[""] = own | {"close": values[0]}
    if "" in priced and not _is_one_among_many(layout, priced[""]):
        return [Block(_own_label(layout), layout.date, with_return(layout.names, priced[""]))]
    priced.pop("", None)

    bare: list[int] = []
    if not any(role.endswith(RANGE) for fields in priced.values() for role in fields):
        priced = _surely_named(layout, priced)
        bare = _bare_closes(layout, own, priced)
    if len(bare) == 1 and not priced:
        return [Block(layout.names[bare[0]], layout.date, own | {"close": bare[0]})]
    blocks = [_block(layout, name, fields) for name, fields in priced.items()]
    blocks += [_block(layout, _label(layout, p), {"close": p}, bare=True) for p in bare]
    if not blocks:
        raise NoPricesError(
            f"found no closes among the columns {listing([n for n in layout.names if n])}. "
            "Name the column of prices 'Close'; if it holds returns, use read_returns."
        )
    return _distinct(sorted(blocks, key=lambda block: min(block.fields.values())))


def column_blocks(layout: Layout) -> list[Block]:
    """Each column of figures by itself, whatever its name."""
    return _distinct([_block(layout, _label(layout, p), {"close": p}) for p in layout.numbers])


def unread_columns(layout: Layout, blocks: list[Block]) -> list[str]:
    """The columns of figures that no block takes; beside whole bars, only what could be prices."""
    taken = {place for block in blocks for place in block.fields.values()}
    if not layout.table.names:
        return []
    unread = [place for place in layout.numbers if place not in taken]
    if not any(block.bare for block in blocks) and (len(blocks) == 1 or len(taken) > len(blocks)):
        unread = [
            p for p in unread if _could_name_a_symbol(layout, p) and _moves_like_a_price(layout, p)
        ]
    return [_label(layout, place) for place in unread]


def _block(layout: Layout, symbol: str, fields: Fields, bare: bool = False) -> Block:
    return Block(symbol, layout.date_beside(min(fields.values())), fields, bare)


def _label(layout: Layout, place: int) -> str:
    return layout.names[place] or f"column {place + 1}"


def _distinct(blocks: list[Block]) -> list[Block]:
    for name, count in Counter(block.symbol for block in blocks).items():
        if count > 1:
            raise _repeated(name)
    return blocks


def _repeated(name: str) -> DataError:
    return DataError(
        f"several columns are named {quoted(name)}. Keep one, or name each after its symbol."
    )


def _groups(layout: Layout) -> dict[str, Fields]:
    """The fields that each symbol has by name."""
    pairs = zip(layout.meanings, _symbols_of_columns(layout), strict=True)
    meanings = [found._replace(of=symbol) for found, symbol in pairs]
    meanings[layout.date] = Meaning()  # yfinance writes "Price" above its dates
    return fields_by_symbol(layout.names, meanings, lambda place: layout.kind(place) == "empty")


def _symbols_of_columns(layout: Layout) -> list[str]:
    """Each column's symbol: from its name or, if closes repeat, from another header row."""
    twins: defaultdict[Meaning, list[int]] = defaultdict(list)
    for place, found in enumerate(layout.meanings):
        if found.role in (*CLOSES, "bid close", "ask close"):
            twins[found].append(place)
    repeated = max(twins.values(), key=len, default=[])
    if len(repeated) < 2:
        return [found.of for found in layout.meanings]
    for row in layout.table.around:
        labels = (row + [""] * len(layout.names))[: len(layout.names)]
        for place in range(1, len(labels)):  # a merged cell is filled only at its left end
            labels[place] = labels[place] or labels[place - 1]
        if len({labels[place] for place in repeated} - {""}) == len(repeated):
            return labels
    # "Price Index" and "Price Index (USD)" are two symbols; "Close" and "Close (USD)" are not.
    indices = {layout.names[p] for p in repeated if "index" in layout.names[p].lower()}
    if len(indices) < len(repeated):
        raise _repeated(layout.names[repeated[0]])
    return [layout.names[p] if p in repeated else m.of for p, m in enumerate(layout.meanings)]


def _own_label(layout: Layout) -> str:
    for row in layout.table.around:
        if row and meaning(row[0]).role == "symbol" and len({*row[1:]} - {""}) == 1:
            return max(row[1:])
    return ""


def _moves_like_a_price(layout: Layout, place: int) -> bool:
    """Whether a column's numbers could be prices, under either decimal mark."""
    if layout.kind(place) != "number":
        return False
    readings = (parse_numbers(layout.table.columns[place], mark) for mark in ".,")
    return moves_like_a_price(min(readings, key=lambda reading: reading[1].sum())[0])


def _could_name_a_symbol(layout: Layout, place: int) -> bool:
    """Whether a name has words of its own, as "High Yield" has and "High" has not."""
    role, of = layout.meanings[place][:2]
    belongs_to_another = role in FIELDS and role not in CLOSES and of in layout.names
    return role in (None, "symbol") or (bool(of) and not belongs_to_another)


def _is_one_among_many(layout: Layout, fields: Fields) -> bool:
    """Whether a lone "Price Index" or "Value" is one of the symbols of a wide table."""
    close = closes_in(fields)[0]
    name, found = layout.names[close].lower(), layout.meanings[close]
    loose = name == "value" or "index" in name
    plainly_a_close = found.role != "value" and name not in _VAGUE_CLOSES
    if len(fields) > 1 or layout.symbol_columns or (plainly_a_close and not loose):
        return False
    others = (p for p in layout.numbers if p != close and _could_name_a_symbol(layout, p))
    rivals = islice((p for p in others if _moves_like_a_price(layout, p)), 2)
    return len([*rivals]) >= (1 if loose else 2)


def _surely_named(layout: Layout, priced: dict[str, Fields]) -> dict[str, Fields]:
    """Close_A beside Close_B is the close of A, but Close Brothers beside others is a name."""
    styles = {
        name: layout.meanings[closes_in(fields)[0]]._replace(of="")
        for name, fields in priced.items()
    }
    counts = Counter(styles.values())
    alone = sum(_could_name_a_symbol(layout, place) for place in layout.numbers) == 1
    return {
        name: fields
        for name, fields in priced.items()
        if len(fields) > 1 or counts[styles[name]] > 1 or alone or TICKER.fullmatch(name)
    }


def _bare_closes(layout: Layout, own: Fields, priced: dict[str, Fields]) -> list[int]:
    """Columns of closes that are named after their symbols."""
    taken = {place for fields in priced.values() for place in fields.values()}
    free = [place for place in layout.numbers if place not in taken]
    closes = [
        place
        for place in free
        if layout.meanings[place].role in (None, "symbol", "value", *CLOSES)
        or (_could_name_a_symbol(layout, place) and _moves_like_a_price(layout, place))
    ]
    if len(free) > 1:  # an unnamed column is a symbol only if there is no other
        closes = [place for place in closes if layout.names[place]]
    ranges = [own[role] for role in RANGE if role in own]
    roles = {layout.meanings[place].role for place in closes + ranges}
    # A high and a low with little beside them are bars whose close has an unknown name, or none.
    few = len(closes) < (20 if len(ranges) == len(RANGE) else 5)
    if (roles >= {*RANGE} and few) or (ranges and len(closes) <= len(ranges)):
        return []
    return closes + ranges


def _fields_by_position(layout: Layout) -> Fields:
    after_date = range(layout.date + 1, len(layout.names))
    numbers = [place for place in after_date if layout.kind(place) == "number"]
    if len(numbers) == 1:
        return {"close": numbers[0]}
    if len(numbers) < 4:
        raise no_header()
    return dict(zip((*BARS, "sixth"), numbers, strict=False))
