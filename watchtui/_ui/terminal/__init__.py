"""Living with real terminals: ones that stall, vanish, or lack colours and symbols."""
