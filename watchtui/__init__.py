"""watchtui waits for long jobs. Its public interface is the `watchtui` command; every module here is private."""

__version__ = "0.2.0"
