"""The files that watchtui keeps outside the database: the config, the lock and each watch's environment."""
