"""Whether and when a delivery may go: opt-outs, quiet hours, dedupe, caps, digests and fallback."""
