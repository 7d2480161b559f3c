"""PostgreSQL, MySQL and Redis: one target, and a session for each driver."""
