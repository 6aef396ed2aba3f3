"""The one interface of this machine that Matter may use, and the addresses of its neighbours."""

import socket
import sys
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface

from ...errors import HubError
from .port import UDP

Host = IPv4Address | IPv6Address

_IPV4_IN_IPV6 = "::ffff:"


def address_of(host: Host | str, port: int) -> str:
    """A link-local host has no zone here, since there is only one interface."""
    return f"{UDP}[{str(host).removeprefix(_IPV4_IN_IPV6)}]:{port}"


def _require_linux() -> None:
    if sys.platform != "linux":
        raise HubError("Matter on a real network needs Linux.")


def _bind_to_device(sock: socket.socket, name: str) -> None:
    if sys.platform != "linux":
        raise NotImplementedError("Only Linux binds a socket to an interface.")
    # Binding to a link-local address has done so already, and only root may do it twice.
    if not sock.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, name.encode())


class Interface:
    """Its addresses are those that it has now. Raises `HubError` if Matter cannot use it."""

    def __init__(self, name: str) -> None:
        import ifaddr

        _require_linux()
        indexes = {each: index for index, each in socket.if_nameindex()}
        if name not in indexes:
            raise HubError(f"There is no interface {name!r}. Choose from: {', '.join(indexes)}.")
        self.name = name
        self.index = indexes[name]
        self._own = [
            ip_interface((ip.ip if isinstance(ip.ip, str) else ip.ip[0], ip.network_prefix))
            for adapter in ifaddr.get_adapters()
            if adapter.name == name
            for ip in adapter.ips
        ]
        if not self._own:
            raise HubError(f"The interface {name!r} has no address. Is it up?")
        self.hosts: list[Host] = [each.ip for each in self._own]

    def confine(self, sock: socket.socket) -> None:
        """Make the socket send and receive on this interface alone."""
        _bind_to_device(sock, self.name)

    def open_socket(self) -> socket.socket:
        """A UDP socket on a free port, for both IPv6 and IPv4."""
        sock = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        try:
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
            self.confine(sock)
            sock.bind(("::", 0))
        except OSError:
            sock.close()
            raise
        return sock

    def destination(self, address: str) -> tuple[str, int, int, int]:
        """For such a socket. Raises `ValueError` for a name, so that none is ever looked up."""
        text, _, port = address.removeprefix(f"{UDP}[").partition("]:")
        host = ip_address(text)
        prefix = _IPV4_IN_IPV6 if host.version == 4 else ""
        return f"{prefix}{host}", int(port), 0, self.index

    def usable(self, hosts: Iterable[Host]) -> list[Host]:
        """Those within reach, best first: IPv6 before IPv4, and near before far."""
        kinds = {_kind(each) for each in self.hosts}

        def distance(host: Host) -> tuple[bool, bool, bool]:
            is_near = any(host in each.network for each in self._own)
            return host.version == 4, not is_near, not host.is_link_local

        return sorted((host for host in hosts if _kind(host) in kinds), key=distance)


def _kind(host: Host) -> tuple[int, bool, bool] | None:
    """A host reaches only those of its own kind."""
    if host.is_multicast or host.is_unspecified or getattr(host, "ipv4_mapped", None):
        return None
    return host.version, host.is_loopback, host.is_link_local
