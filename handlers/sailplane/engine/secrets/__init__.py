"""The controller of `v1 Secret`s, and the publishing of connection details."""
