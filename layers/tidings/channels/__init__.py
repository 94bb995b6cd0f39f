"""The channels, and what passes between Tidings and a provider."""
