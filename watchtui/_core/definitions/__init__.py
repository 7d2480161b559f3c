"""What a user asks of a watch: its keys and flags, how they are read, and how they are written out."""
