"""One template, sent to a large audience."""
