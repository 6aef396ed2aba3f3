"""What carries Matter's datagrams, and how nodes find each other."""
