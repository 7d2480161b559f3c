"""The `command` kind of target, on this machine or over ssh. Shell tools and actions share its code."""

from watchtui._targets.command.local import read_command, start_failure

__all__ = ["read_command", "start_failure"]
