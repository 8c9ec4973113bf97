"""The controllers, and the runtime and store that they share. Imports no SDK. See docs/architecture.md."""
