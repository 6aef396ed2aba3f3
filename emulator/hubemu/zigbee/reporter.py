"""An emulated device's attribute reports: on change, and again after the longest silence."""

from typing import TYPE_CHECKING, Any

from ..clock import SECOND, Clock
from . import zcl
from .clusters import MULTISTATE_INPUT, PRESENT_VALUE

if TYPE_CHECKING:
    from .application import Application

_NEWS = zcl.FROM_SERVER | zcl.NO_DEFAULT_RESPONSE
_USUAL_CIE_ENDPOINT = 1
_NEVER = 2**80


class Reporter:
    """Keeps its settings in the endpoint's memory, by cluster and attribute."""

    def __init__(self, clock: Clock, app: "Application", owner: str) -> None:
        self._clock = clock
        self._app = app
        self._timers = clock.timers(owner, self._on_timer)

    def configure(self, cluster: int, wanted: zcl.Reporting) -> None:
        app = self._app
        watches = app.memory["reporting"].setdefault(cluster, {})
        watches.pop(wanted.attribute, None)
        if wanted.max_interval_s != zcl.STOP_REPORTING:
            watches[wanted.attribute] = {
                "shortest": wanted.min_interval_s * SECOND,
                "longest": wanted.max_interval_s * SECOND,
                "change": wanted.change,
                "value": app.profile.clusters[cluster].attributes[wanted.attribute].read(app),
                "sent": self._clock.now,
            }
        self._plan_repeat()

    def changed(self) -> None:
        # After the present step, so that an answer goes first and changes travel together.
        self._timers.set("changes", 0)

    def pressed(self) -> None:
        """Each press is told, even if it is like the one before."""
        app = self._app
        watch = app.memory["reporting"].get(MULTISTATE_INPUT, {}).get(PRESENT_VALUE)
        if watch is not None:
            attribute = app.profile.clusters[MULTISTATE_INPUT].attributes[PRESENT_VALUE]
            watch["value"] = attribute.read(app)
            self._report(MULTISTATE_INPUT, {PRESENT_VALUE: watch["value"]})

    def report_again(self, most: int | None = None) -> None:
        """One report for each cluster, or for the last few. A press is not told twice."""
        app = self._app
        app.body.catch_up()
        reporting = app.memory["reporting"]
        clusters = [each for each in reversed(reporting) if each != MULTISTATE_INPUT]
        for cluster in clusters[:most]:
            attributes, values = app.profile.clusters[cluster].attributes, {}
            for attribute, watch in reporting[cluster].items():
                watch["value"] = values[attribute] = attributes[attribute].read(app)
            if values:
                self._report(cluster, values)

    def close(self) -> None:
        self._timers.clear()

    def _on_timer(self, name: str, payload: None) -> None:
        app, now = self._app, self._clock.now
        app.body.catch_up()
        held_until = []
        for cluster, watches in app.memory["reporting"].items():
            attributes = app.profile.clusters[cluster].attributes
            repeat = name == "repeat" and any(_repeat_at(each) <= now for each in watches.values())
            due = {}
            for attribute, watch in watches.items():
                value = attributes[attribute].read(app)
                differs = value != watch["value"] and _is_reportable(watch, value)
                if differs and now < watch["sent"] + watch["shortest"]:
                    held_until.append(watch["sent"] + watch["shortest"])
                elif differs or (repeat and watch["longest"]):
                    watch["value"], watch["sent"] = value, now
                    due[attribute] = value
            if due:
                self._report(cluster, due)
        if held_until:
            self._timers.set("held", min(held_until) - now)
        if name == "repeat":
            self._plan_repeat()

    def _plan_repeat(self) -> None:
        reporting = self._app.memory["reporting"].values()
        soonest = min((_repeat_at(w) for each in reporting for w in each.values()), default=_NEVER)
        if soonest != _NEVER:
            self._timers.set("repeat", max(0, soonest - self._clock.now), background=True)

    def _report(self, cluster: int, values: dict[int, Any]) -> None:
        app = self._app
        # Enrolment binds a zone, if nothing else has.
        is_zone = cluster == zcl.IAS_ZONE and zcl.ZONE_STATUS in values and app.memory["enrolled"]
        endpoint = app.memory["bindings"].get(cluster, _USUAL_CIE_ENDPOINT if is_zone else None)
        if endpoint is None:
            return
        if is_zone:
            # The status, then no extended status, zone 0 and no delay.
            bodies = [zcl.encode_value(zcl.MAP16, values[zcl.ZONE_STATUS]) + bytes(4)]
            control, command = _NEWS | zcl.CLUSTER_SPECIFIC, zcl.ZONE_STATUS_CHANGED
        else:
            attributes = app.profile.clusters[cluster].attributes
            bodies = zcl.in_messages(
                zcl.encode_record(each, attributes[each].type, value)
                for each, value in values.items()
            )
            control, command = _NEWS, zcl.REPORT
        for body in bodies:
            sequence = app.node.next_sequence()
            app.send_zcl(cluster, endpoint, zcl.encode(control, sequence, command, body))


def _repeat_at(watch: dict[str, Any]) -> int:
    longest = watch["longest"]
    return int(watch["sent"] + max(longest, watch["shortest"]) if longest else _NEVER)


def _is_reportable(watch: dict[str, Any], value: Any) -> bool:
    if not watch["change"] or value is None or watch["value"] is None:
        return True
    return bool(abs(value - watch["value"]) >= watch["change"])
