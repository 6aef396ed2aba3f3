"""A copy of what the hub believes, kept current by reading only the devices that have news."""

from hubemu import Hub, HubError, ToolError

from ..adapter.jsonrpc import Json
from ..remote_hub import HubReader

_PAST_THE_END = 2**32 - 1
_OUT_OF_DATE = ("wrong_epoch", "invalid_argument")


class Beliefs:
    """By device ID: `listed` has the entries of `alyt.enumerate`, and `fields` of `alyt.read`."""

    def __init__(self) -> None:
        self.listed: dict[str, Json] = {}
        self.fields: dict[str, list[Json]] = {}
        self.unread: str | None = None
        self._inventory: tuple[object, ...] | None = None
        self._position: Json = {}

    def update(self, hub: Hub) -> None:
        """If the hub cannot answer, `unread` says why, and only `listed` is kept."""
        reader = HubReader(lambda tool, arguments: hub.peek(tool, **arguments))
        try:
            heading = hub.peek("alyt.enumerate", offset=_PAST_THE_END)
            inventory = tuple(map(heading.get, ("epoch", "version", "total")))
            news = self._news(reader) if inventory == self._inventory else None
            if news is None:
                self._position, self.fields = {}, {}
                self._news(reader)
                self.listed = {each["deviceId"]: each for each in reader.devices()}
            for device_id in self.listed.keys() if news is None else news & self.listed.keys():
                self.fields[device_id] = reader.fields(device_id)
            self._inventory, self.unread = inventory, None
        except HubError as error:
            self._inventory, self.fields, self.unread = None, {}, str(error)

    def _news(self, reader: HubReader) -> set[str] | None:
        """The devices that have changed, or None if the hub has started afresh."""
        changed: set[str] = set()
        while True:
            try:
                page = reader.events(self._position)
            except ToolError as refusal:
                if refusal.code in _OUT_OF_DATE:
                    return None
                raise
            changed.update(event["deviceId"] for event in page["events"])
            moved = page["cursor"] != self._position.get("since")
            self._position = {"since": page["cursor"], "epoch": page["epoch"]}
            if not (page["more"] and moved):
                return changed
