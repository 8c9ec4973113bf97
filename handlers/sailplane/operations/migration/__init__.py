"""Manifests on their way from a cluster, or back to one."""
