"""Who is at the keyboard."""

import getpass
import os


def user_name() -> str:
    """Under sudo, also whose login it is."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user has no entry
        name = f"user {os.getuid()}"
    return f"{login} (as {name})" if (login := os.environ.get("SUDO_USER")) not in (None, "", name) else name
