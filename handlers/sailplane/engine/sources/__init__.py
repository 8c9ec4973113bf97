"""Intake: turns manifest files and queue messages into declarations in the table."""
