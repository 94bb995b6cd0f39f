"""The in-app inbox, and its web component, which `python -m tidings.inbox FOLDER` copies out."""
