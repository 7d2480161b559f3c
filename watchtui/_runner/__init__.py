"""What only an engine for stored watches has: the database, the lock, hand-over and pruning."""
