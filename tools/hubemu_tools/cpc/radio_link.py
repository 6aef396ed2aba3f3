"""A link to the radio that the search has found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hubemu import radio_trouble
from hubemu.errors import HubError
from hubemu.real_radio.search import Found, primaries_for
from hubemu_cpc import Cause, Event, LinkDown
from hubemu_cpc.aio import CpcLinkError, CpcPortError, SerialLink

from .symptoms import LineWatch

MOST_QUEUED = 16


def watched_link(
    port: str, found: Found, watch: LineWatch, on_event: Callable[[Event], None] | None = None
) -> SerialLink:
    """One that somebody follows with `on_event` starts over by itself after a failure."""
    return SerialLink(
        port,
        primaries_for(port, found, max_queued=MOST_QUEUED)(),
        baudrate=found.baud,
        rtscts=found.rtscts,
        on_event=on_event,
        on_bytes=lambda is_sent, data: watch.take(is_sent, data, SerialLink.now()),
        recover=on_event is not None,
    )


async def offered_by(link: SerialLink) -> tuple[int, ...]:
    if not link.primary.is_ready:
        raise CpcLinkError(LinkDown("it went down just after it started", Cause.REJECTED))
    return await link.list_endpoints()


def explain(port: str, down: LinkDown, watch: LineWatch) -> str:
    if watch.shows_menu:
        return radio_trouble.in_bootloader(port)
    return radio_trouble.link_down(port, down.reason, down.cause)


@contextmanager
def explained(port: str, watch: LineWatch) -> Iterator[None]:
    try:
        yield
    except CpcPortError as error:
        raise HubError(radio_trouble.cannot_open(port, error)) from None
    except CpcLinkError as error:
        raise HubError(explain(port, error.down, watch)) from None
