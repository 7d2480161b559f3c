"""Turning an `async` block or a `start_watch` object into a definition."""
