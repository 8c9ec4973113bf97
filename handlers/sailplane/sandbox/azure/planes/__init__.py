"""The data planes that a resource answers for under a host name of its own."""
