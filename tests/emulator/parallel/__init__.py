"""A suite that `test_parallel.py` runs in other processes."""
