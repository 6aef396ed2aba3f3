"""A secondary of CPC protocol 4, which the library only speaks as a primary.

The primary's side of it is checked against recordings, in `tests/cpc/test_sdk_recordings.py`.
"""

from hubemu_cpc import Secondary, system

OPEN, CLOSING, FREED = 0, 2, 6


class OldSecondary(Secondary):
    def __init__(self, protocol, **options):
        super().__init__(5, cpc_version=(4, 3, 1), **options)
        self._constants[system.PROTOCOL_VERSION] = b"\4"

    def _get(self, command):
        if command.prop == system.ALL_ENDPOINT_STATES:
            return bytes(self._old(n) | self._old(n + 1) << 4 for n in range(0, 256, 2))
        if (endpoint := command.state_endpoint()) is not None:
            return bytes([self._old(endpoint)])
        return super()._get(command)

    def _set(self, command):
        assert command.prop not in (system.TX_CAPABILITY, system.PRIMARY_VERSION)
        if not (endpoint := command.state_endpoint()):
            return super()._set(command)
        wanted = {OPEN: system.CONNECTED, CLOSING: system.CLOSED}[command.value[0]]
        if self._change_state(endpoint, wanted) == system.CONNECTED:
            self._establish(self._channels[endpoint])
        return b""

    def _tell_state(self, channel, state, now):
        """It never says that an endpoint has opened."""

    def _old(self, endpoint):
        return OPEN if endpoint in self._channels else FREED
