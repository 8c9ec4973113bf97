"""The table's items, and the interfaces to the table, the bucket and the secret store that adapters implement."""
