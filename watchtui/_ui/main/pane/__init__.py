"""The pane of the main screen, which shows what the selected watch is doing."""

from watchtui._ui.main.pane.widget import Pane

__all__ = ["Pane"]
