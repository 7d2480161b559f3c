"""A log. `trail` finds the files with unread lines, `lines` reads them, and `sieve` leaves out the idle ones."""
