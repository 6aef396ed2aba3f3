"""What the HTTP servers on loopback share."""
