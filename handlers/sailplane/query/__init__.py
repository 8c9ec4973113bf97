"""Reads an estate, for the command or any other front end."""
