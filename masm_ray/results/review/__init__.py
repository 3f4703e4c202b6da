"""Handing records to clerks one at a time. Start at `queue.py`."""
