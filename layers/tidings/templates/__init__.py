"""Templates: their model, rendering, checks and versions."""
