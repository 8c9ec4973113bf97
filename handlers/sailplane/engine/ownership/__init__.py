"""Who may change what. Cloud resources, secrets and the entries of lists all follow the same two rules:

1. One record at a time holds the lock on an address, and another takes it only if the holder lets go (`locks`). The
   entries of a list need no lock of their own: each belongs to the record that last applied it.
2. Nothing is deleted while another manifest wants it (`contenders`). It changes hands instead, with no gap.

`resources`, `secrets` and `entries` say what letting go and changing hands mean for each.
"""
