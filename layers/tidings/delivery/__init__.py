"""From a lane's queue message to a provider call."""
