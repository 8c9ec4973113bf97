"""Plans: the same controllers, run on copies of the stack's stores, with writes to the cloud only noted."""
