"""Thread, as far as the hub sees it: IPv6 packets in Spinel frames. There is no routing."""
