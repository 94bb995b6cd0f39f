"""Tidings: notifications from EventBridge. Producers use `tidings.client`; the rest is private."""

# Config and requests name channels, so every channel must be defined before either is parsed.
from tidings import channels as channels
