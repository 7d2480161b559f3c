"""A URL. `target` fills in secrets, `session` makes a reading of an exchange, and `transport` carries it out."""

import sys

# httpx imports its own command line, with rich and pygments, whenever they are installed: more than half of its
# import time. It does without when that import fails, which this makes it do.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
