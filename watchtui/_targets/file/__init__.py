"""The `file` kind of target."""

from watchtui._targets.file.target import FileTarget, baseline

__all__ = ["FileTarget", "baseline"]
