"""Text and values: durations, JSON, regexes, templates, and what is safe to print."""
