"""Another node's root endpoint, read and invoked by the data model's names."""

from typing import Any

from hubemu_firmware import tlv

from .. import model
from ..errors import MatterError
from ..im.client import Client, Report
from ..transport import Session

_TIMED_MS = 10_000
_OUTCOMES = ("ErrorCode", "StatusCode")


class Declined(MatterError):
    """A command's response says that it was not carried out. `reason` is the code's name."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The device answered {reason}")
        self.reason = reason


class RemoteRoot:
    def __init__(self, client: Client, session: Session) -> None:
        self.session = session
        self._client = client

    async def read(self, cluster: int, *names: str) -> list[Any]:
        attributes = [model.cluster(cluster).attribute(name) for name in names]
        paths = [(0, cluster, each.id) for each in attributes]
        reports = await self._client.read(self.session, paths)
        by_path = {(each.endpoint, each.cluster, each.element): each for each in reports}
        if not all(path in by_path for path in paths):
            raise MatterError(f"The device did not report all of {', '.join(names)}")
        return [_value(by_path[0, cluster, each.id], each.type) for each in attributes]

    async def invoke(self, cluster: int, name: str, **fields: Any) -> dict[str, Any]:
        command = model.cluster(cluster).command(name)
        request = tlv.encode(command.type.to_tlv(fields))
        timed_ms = _TIMED_MS if command.timed else 0
        report = await self._client.invoke(
            self.session, (0, cluster, command.id), request, timed_ms
        )
        if command.response is None:
            report.check()
            return {}
        response: dict[str, Any] = _value(report, command.response.type)
        for outcome in _OUTCOMES:
            if code := response.get(outcome):
                codes = command.response.type.by_name[outcome].type
                assert isinstance(codes, model.Enum)
                names = (name for name, number in codes.members.items() if number == code)
                raise Declined(next(names, f"error {code}"))
        return response


def _value(report: Report, data_type: model.DataType) -> Any:
    try:
        return data_type.from_tlv(tlv.decode(report.check().tlv or b""))
    except (tlv.TlvError, model.BadValue) as error:
        raise MatterError(f"The device's answer is malformed: {error}") from None
