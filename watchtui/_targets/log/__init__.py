"""A log. `rotation` finds the files with unread lines, `lines` reads them, `line_filter` picks those to judge."""
