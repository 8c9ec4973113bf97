"""The table's items, and the ports to the world outside the engine."""
