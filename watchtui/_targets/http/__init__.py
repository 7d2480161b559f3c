"""The `http` target. `target` fills in secrets, `session` turns a reply into a reading, `transport` sends requests."""

import sys

# httpx imports its own command line, with rich and pygments, whenever they are installed: more than half of its
# import time. This makes that import fail, which httpx tolerates.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
