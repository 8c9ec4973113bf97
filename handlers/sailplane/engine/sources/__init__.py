"""The controller of files, and queue messages: from their text to declared resources."""
