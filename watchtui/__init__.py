"""watchtui waits for long jobs, and gives a verdict that is never wrong and never lost.

    watchtui.wait("postgres://me@db/shop", timeout="30s")

The names here and the `watchtui` command are its public interface. Every module is private.
"""

__version__ = "0.2.0"

__all__ = [
    "BadDefinition",
    "Blocked",
    "Cancelled",
    "Failed",
    "NotHeld",
    "Result",
    "TimedOut",
    "add",
    "get",
    "serving",
    "wait",
    "wait_async",
]

# The command and each job's supervisor import this module too, so it loads nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from watchtui._api.functions import add, get, serving, wait, wait_async
    from watchtui._api.results import BadDefinition, Blocked, Cancelled, Failed, NotHeld, Result, TimedOut
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'watchtui' has no attribute {name!r}")
        if name.islower():
            from watchtui._api import functions as module
        else:
            from watchtui._api import results as module
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return [*__all__, "__version__"]


del TYPE_CHECKING
