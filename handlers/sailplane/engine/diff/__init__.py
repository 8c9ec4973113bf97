"""The three-way diff, and the mapping between a manifest's shape and the cloud's."""
