"""A file for each command, named after it. Each defines `command`."""
