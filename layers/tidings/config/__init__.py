"""`tidings.toml`, and the deployment and lanes that follow from it."""
