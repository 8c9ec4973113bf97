"""Turns Refs, selectors, ProviderConfigs and secret references into values."""
