"""Runs Terraform providers, and talks to them over their plugin protocol."""
