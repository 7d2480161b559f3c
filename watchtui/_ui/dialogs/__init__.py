"""Small screens that open over the list."""
