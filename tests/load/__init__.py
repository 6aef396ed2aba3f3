"""`make load`: a fleet under live clients, and a month in a busy home."""
