"""The controller of sweeps, which find drift and lost work."""
