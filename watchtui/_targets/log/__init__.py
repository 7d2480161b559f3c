"""A log. `trail` finds the files with unread lines, `lines` reads them, and `line filter` leaves out the idle ones."""
