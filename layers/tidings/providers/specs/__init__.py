"""The settings and the spec of each built-in provider. pyproject.toml names them as entry points."""
