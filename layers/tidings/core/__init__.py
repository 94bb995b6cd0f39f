"""What every feature builds on: values, parsing, time, the ports and the store."""
