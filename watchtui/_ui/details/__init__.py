"""The screen that Enter opens: one watch, and all that is kept of it."""
