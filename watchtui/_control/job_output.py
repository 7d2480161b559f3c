"""All that a job or a stream has printed, masked, as `watchtui output` shows it."""

from watchtui._targets.supervised.job_output import JobOutput

__all__ = ["JobOutput"]
