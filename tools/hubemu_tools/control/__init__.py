"""The control API: what `Hub` can do, over HTTP on loopback, for hubctl and other languages."""
