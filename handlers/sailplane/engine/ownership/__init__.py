"""Who may change what: a lock for each address, and the manifests that contend for it."""
