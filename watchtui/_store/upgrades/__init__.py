"""The rewriting of rows that a migration needs besides its statements. Like those, it is never edited once released."""
