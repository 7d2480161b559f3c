"""Most of a wait is the same reply or error again. Unless a rule counts time, it needs no parsing and no judging."""

from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import Memory
from watchtui._core.reading import VOLATILE_FACTS, Reading
from watchtui._core.verdicts import oscillation
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.verdicts.memory import restart_clocks_after_gap, with_errors_counted
from watchtui._core.verdicts.poll import Poll
from watchtui._core.watch import copy_with


def reply_digest(definition: Definition, memory: Memory, poll: Poll, reading: Reading) -> str | None:
    """A digest of all that judging this reading depends on. None if the same reading may be judged otherwise later."""
    from hashlib import blake2b

    rules = definition.timeless_rules
    if rules is None or reading.fingerprint or reading.cursor or reading.retry_after:
        return None
    # Only cached readings are many enough to be worth leaving a skipped clause's clock out of date in the explanation.
    if definition.remembers and not (reading.cached and restart_clocks_after_gap(memory, poll) is memory):
        return None
    facts = [
        (name, value)
        for name, value in reading.facts.items()
        if name not in VOLATILE_FACTS or f"{definition.facts}.{name}" in definition.names
    ]
    said = (reading.summary, reading.not_ready, reading.doubt, reading.warnings, reading.output, reading.searched)
    state = (reading.absent, reading.rewriting, reading.decoding, reading.keep, reading.text is None)
    hashed = blake2b(ascii((rules, facts, reading.failure, said, state)).encode(), digest_size=16)
    hashed.update((reading.text or "").encode(errors="surrogatepass"))
    return hashed.hexdigest()


def reads_clock(definition: Definition, found: Judgement, now: float) -> bool:
    """Whether the same reading may be judged otherwise later, because a condition came to an unchanged()."""
    return any(each.remembers and each.reads_clock(found.scope, found.tracked, now) for each in definition.conditions)


def memory_after_repeat(definition: Definition, memory: Memory, poll: Poll, reading: Reading, now: float) -> Memory:
    """What judging the last reading again would make of the memory."""
    if reading.failure:
        memory = with_errors_counted(definition, restart_clocks_after_gap(memory, poll), poll, reading, now)
    memory = copy_with(memory, polled_at=poll.started, due_at=max(poll.started + definition.every, now))
    if poll.counts_in_a_row and memory.states and definition.max_cycles:
        return oscillation.with_state(memory, memory.states[-1], memory.states_shown[-1], definition.max_cycles)
    return memory
