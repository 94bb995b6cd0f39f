"""Timers, and the other work that runs each minute."""
