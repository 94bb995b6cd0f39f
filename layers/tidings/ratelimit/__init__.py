"""Each provider's rate limiter and circuit breaker, shared by all workers."""
