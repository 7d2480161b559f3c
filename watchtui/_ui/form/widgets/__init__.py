"""The form's small widgets. They know nothing of definitions."""
