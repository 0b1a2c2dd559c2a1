"""Events sent through Apprise, each once to each destination. No URL is ever stored or shown."""

from __future__ import annotations

import copy
import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from regimes.report.sentences._formats import on_one_line
from regimes.research._method import SettingsError

from .ledger import _outbox as outbox
from .ledger._database import writing
from .ledger._outbox import Progress, Unsent

if TYPE_CHECKING:
    from apprise import NotifyBase

logger = logging.getLogger("regimes.daily")

_MOST_SYMBOLS_IN_A_TITLE = 4
_LONGEST_TITLE = 60
_ROOM_FOR_MARKUP = 0.75  # of a message in HTML or Markdown, the share that our text may take
# The lists in which Apprise's services keep the chats, numbers and addresses of one URL.
_RECIPIENTS = ("targets", "channels", "topics", "rooms", "users", "groups", "devices", "phone")


class Destination(NamedTuple):
    """One chat, number or address of a URL. ``key`` tells it from others, and is no secret."""

    url_number: int
    service: NotifyBase
    key: int


class Message(NamedTuple):
    """As much as a service takes at once, and how far that gets through the events."""

    title: str
    body: str
    reaches: Progress


class Alerts:
    """The destinations behind some Apprise URLs, checked before any work is done."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._destinations: list[Destination] = []
        self._faults: list[str] = []
        for number, url in enumerate(urls, 1):
            found = [Destination(number, each, _key(each)) for each in _services(url)]
            self._destinations += found
            if not found:
                self._faults.append(
                    f"Apprise does not understand notify URL {number}, which is not shown as it "
                    "may hold a secret. Check it against the page of its service in Apprise's docs."
                )
        if self._faults and not self._destinations:
            raise SettingsError(self._faults[0])

    @property
    def keys(self) -> list[int]:
        """What a ledger knows each destination by."""
        return [destination.key for destination in self._destinations]

    def send(self, ledger: Path, now: pd.Timestamp) -> bool:
        """Send each destination what it has not had of the events; return whether all went."""
        for fault in self._faults:
            logger.warning("%s", fault)
        sent = [_send_all(destination, ledger, now) for destination in self._destinations]
        return all(sent) and not self._faults


def _send_all(destination: Destination, ledger: Path, now: pd.Timestamp) -> bool:
    while True:
        # Holding the ledger's turn keeps two jobs from sending the same message.
        with writing(ledger) as database:
            progress = outbox.progress_of(database, destination.key)
            assert progress is not None  # a run subscribes before it adds its events
            unsent = outbox.events_after(database, progress.last_event)
            if not (message := _next_message(destination.service, unsent, progress)):
                return True
            if not _delivered(destination.service, message):
                break
            outbox.note_sent(database, destination.key, message.reaches, now)
    logger.warning(
        "An alert to URL %d (%s) failed, and will be sent again on the next run.",
        destination.url_number,
        destination.service.service_name,
    )
    return False


def _next_message(service: NotifyBase, unsent: Iterable[Unsent], start: Progress) -> Message | None:
    """Whole lines where they fit. Apprise would split a text, but not say which part failed."""
    has_title = service.title_maxlen > 0
    room = service.body_maxlen - _LONGEST_TITLE * (has_title and service.overflow_amalgamate_title)
    formats = service.notify_format
    if "text" not in (formats if isinstance(formats, tuple) else [formats]):
        room = int(room * _ROOM_FOR_MARKUP)
    lines, symbols, reached = list[str](), dict[str, None](), start
    for event in unsent:
        line = on_one_line(f"{event.symbol}, {event.as_of}: {event.text}")[reached.characters :]
        fits = len(line.encode()) <= room
        if lines and (not fits or len(lines) == service.body_max_line_count):
            break
        symbols[on_one_line(event.symbol)] = None
        if not fits:
            part = line.encode()[:room].decode(errors="ignore")
            lines.append(part[: part.rfind(" ") + 1] or part)
            reached = start._replace(characters=start.characters + len(lines[0]))
            break
        lines.append(line)
        room, reached = room - len(line.encode()) - len("\r\n"), Progress(event.id)
    if not lines:
        return None
    few = len(symbols) <= _MOST_SYMBOLS_IN_A_TITLE
    title = f"regimes: {', '.join(symbols) if few else f'{len(symbols)} symbols'}"
    return Message(title[:_LONGEST_TITLE] if has_title else "", "\n".join(lines), reached)


def _delivered(service: NotifyBase, message: Message) -> bool:
    import apprise

    with _unlogged():
        sender = apprise.Apprise([service])
        return bool(sender.notify(message.body, message.title, body_format="text"))


def _services(url: str) -> list[NotifyBase]:
    """A service for each recipient, so that one that fails is not a failure of the rest."""
    try:
        import apprise
    except ImportError:
        raise ImportError("Alerts need Apprise: pip install 'regimes[alerts]'.") from None

    with _unlogged():
        parsed = apprise.Apprise()
        parsed.add(url)
    for service in parsed:
        service.overflow_mode = apprise.OverflowMode.SPLIT  # should markup outgrow its room
    return [single for service in parsed for single in _for_each_recipient(service)]


def _for_each_recipient(service: NotifyBase) -> list[NotifyBase]:
    lists = {
        name: recipients
        for name in _RECIPIENTS
        if isinstance(recipients := vars(service).get(name), list)
    }
    singles = []
    for name, recipients in lists.items():
        for recipient in recipients:
            singles.append(copy.copy(service))
            vars(singles[-1]).update({other: [] for other in lists} | {name: [recipient]})
    return singles if len(singles) > 1 else [service]


def _key(service: NotifyBase) -> int:
    """Too short, and too slow to work out, for a secret to be found from it."""
    digest = hashlib.pbkdf2_hmac("sha256", service.url().encode(), b"regimes", 10_000)
    return int.from_bytes(b"\x01" + digest[:4])  # above any place in a list, as format 2 stored


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise and the libraries under it quote URLs in their logs."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
