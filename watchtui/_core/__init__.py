"""The rules: definitions, conditions, templates and verdicts. No I/O, no clock and no asyncio."""
