"""A log. `trail` finds the files that hold its unread lines, `lines` reads them, and `sieve` leaves out the idle ones."""
