"""Rules, runs, signals and the event log, in SQLite."""
