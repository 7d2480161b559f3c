"""Sending messages to channels, through Apprise."""
