"""The controller of managed resources: observe, then create, update or delete."""
