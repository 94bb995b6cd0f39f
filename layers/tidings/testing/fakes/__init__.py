"""A fake of each built-in provider's vendor."""
