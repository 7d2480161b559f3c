"""The SQLite database, which is also the only channel between processes."""
