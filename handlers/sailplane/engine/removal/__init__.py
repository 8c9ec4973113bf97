"""What a withdrawn resource of any kind waits for before it goes."""
