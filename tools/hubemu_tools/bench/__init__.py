"""`hubctl bench`: the emulator measured beside its peers, in one run."""
