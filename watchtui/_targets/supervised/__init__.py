"""The `exec` and `stream` kinds of target, whose commands run under a supervisor."""
