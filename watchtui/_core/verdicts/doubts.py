"""Reasons not to trust a success, which make it `ambiguous`. Each says what to type instead.

Most are about a failure test that seems unable to fire. Those are remembered, since the failure that it missed may be
in an earlier poll or line than the success.
"""

from collections.abc import Iterator

from watchtui._core.conditions import Condition
from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import Memory
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.pattern_syntax import seeks_non_ascii
from watchtui._core.text.values import digest
from watchtui._core.verdicts import log_lines
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.verdicts.near_misses import in_unsearched_output, mistaken_syntax
from watchtui._core.watch import copy_with


def with_doubts(
    definition: Definition, before: Memory, memory: Memory, reading: Reading, found: Judgement, mask: Mask
) -> Memory:
    """The memory with the doubts that outlast this reading. `before` is the memory from before it."""
    changes = dict(_of_failure_test(definition, reading, found))
    if reading.doubt and found.stage > before.stage:
        changes["stage"] = reading.doubt
    if not memory.doubts and not any(changes.values()):
        return memory
    # An edit of the conditions starts afresh.
    conditions = digest([definition.encoding, *(condition.source for _, condition in definition.typed_conditions)])
    doubts = {**(memory.doubts if memory.doubted == conditions else {})}
    doubts |= {digest(subject): mask.start(text, 500) for subject, text in changes.items()}
    return copy_with(memory, doubts={key: text for key, text in doubts.items() if text}, doubted=conditions)


def _of_failure_test(definition: Definition, reading: Reading, found: Judgement) -> Iterator[tuple[str, str]]:
    """Each doubt after what it is about. An empty one lifts an earlier doubt."""
    key, test = definition.typed_failure or ("", None)
    if test is None or reading.failure:
        return
    for field, problem in test.misspelt_fields(found.scope):
        yield field, problem and f"{key} seems unable to fire: {problem}"
    texts = [line for _, line in reading.lines] if reading.lines else [found.scope.searched or ""]
    stderr = found.scope.facts.get("stderr")
    for search in test.searches:
        if search.negated:
            continue
        missed = mistaken_syntax(key, search, [*texts, str(stderr)] if search.in_stderr and stderr else texts)
        if not missed and "command.stderr" not in test.names:
            missed = in_unsearched_output(search, reading, found.scope)
        if missed:
            yield search.sought, f"{key} seems unable to fire: {missed}"


def doubt_of_success(definition: Definition, memory: Memory, reading: Reading, found: Judgement) -> str | None:
    """`memory` has this reading's lasting doubts already."""
    doubts = [
        reading.doubt,
        log_lines.doubt(definition, reading),
        *memory.doubts.values(),
        *_of_absent_text(definition, reading, found),
    ]
    if definition.typed_failure:
        doubts += _of_unread_text(definition, *definition.typed_failure, reading, found)
    return next(filter(None, doubts), None)


def _of_absent_text(definition: Definition, reading: Reading, found: Judgement) -> Iterator[str | None]:
    """`"a|b" not in text` holds for the wrong reason if "a" is there."""
    for key, search in definition.typed_searches:
        if search.negated and not key.startswith("fail_"):
            yield mistaken_syntax(key, search, [found.scope.searched or ""])


def _of_unread_text(
    definition: Definition, key: str, test: Condition, reading: Reading, found: Judgement
) -> Iterator[str | None]:
    """The failure test could not read this reading. A file that was cut short at an earlier poll is no doubt."""
    if reading.decoding.replaced and not definition.encoding and seeks_non_ascii(test.source):
        problem = f"{key} looks for non-ASCII text, and some bytes are not valid UTF-8"
        yield f"{problem}; name the character set with encoding (utf-8 accepts the text as it is)"
    if reading.failure:
        yield from (in_unsearched_output(each, reading, found.scope) for each in test.searches if not each.negated)
    elif reading.lines is None and test.needs_fields and (broken := found.scope.parse_error):
        yield f"{key} names a field, and the reading does not parse ({broken}); to accept that, test it with has()"


def never_seen(definition: Definition, memory: Memory, found: Judgement) -> str | None:
    """A stored watch reports a removal, so gone() must have been false once."""
    on_last_stage = found.stage == len(definition.stages) - 1 and found.holding_since is not None
    if not (on_last_stage and found.scope.gone and definition.must_see_target) or memory.ever_present:
        return None
    absent = {"file": "not file.exists", "log": "not log.exists", "http": "http.status == 404", "tcp": "not reachable"}
    remedy = f", or until: {absent[definition.kind]}" if definition.kind in absent else ""
    return f"it was never seen, so it is already gone or misspelt; to accept that, use `watchtui wait`{remedy}"
