"""Stored watches as the rows of a table, and as JSON."""

import time

from watchtui._cli.printing.output import say
from watchtui._core.reports.record import record
from watchtui._core.reports.standing import latest_with_names, state_word
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.verdicts.outbox import Delivery, failure_of
from watchtui._core.watch import Watch


def stored_record(watch: Watch, failed_action: Delivery | None) -> dict[str, object]:
    return record(watch) | ({"failed_action": failure_of(failed_action)} if failed_action else {})


def table_row(watch: Watch, failed_action: Delivery | None) -> tuple[str, ...]:
    now, polls = latest_with_names(watch), sum(each.polls for each in watch.walk() if not each.is_group)
    if failed_action:
        now = f"{failure_of(failed_action)}; {now}"
    return (
        f"{watch.id}{'*' * watch.unseen}",
        state_word(watch) if watch.active else watch.state,
        cut(one_line(watch.name), 40),
        f"{watch.polls}/{watch.max_polls}" if watch.max_polls else str(polls),
        spell_duration(watch.deadline - (watch.paused_at or time.time()))
        if watch.active and watch.deadline and not watch.unwinding
        else "-",
        message_with_caveats(cut(one_line(now), 80), already=watch.already, late=watch.late),
    )


def print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
