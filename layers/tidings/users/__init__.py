"""Profiles, preferences, devices, suppressions, topics and unsubscribe links."""
