"""From an HTTP request or an event to the lanes' queues."""
