"""The types that all of the engine shares, and what it asks of a kind's driver."""
