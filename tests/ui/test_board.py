from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.membership import GroupCounts, GroupPolicy, Role
from watchtui._core.phases import Phase
from watchtui._core.watch import State
from watchtui._store.summaries import Summary
from watchtui._ui.board import ORDERS, Board

NAMES = st.sampled_from(["api", "API db", "db", "web"])
STEPS = st.one_of(
    st.tuples(st.just("put"), st.integers(1, 8), NAMES, st.booleans(), st.integers(0, 3)),
    st.tuples(st.just("remove"), st.integers(1, 8)),
    st.tuples(st.just("sort"), st.sampled_from(list(ORDERS)), st.booleans()),
    st.tuples(st.just("filter"), st.sampled_from(["", "a", "api", "api db", "done", "Db"])),
)


def summary(watch_id, name, ended, polls):
    blank = Summary(*[None] * len(Summary._fields))._replace(
        role=Role.STEP, counts=GroupCounts(), phase=Phase.ENDED if ended else Phase.RUNNING
    )
    state, seq = (State.DONE, 100 - watch_id) if ended else (State.ACTIVE, None)
    return blank._replace(id=watch_id, name=name, target="x", state=state, seq=seq, polls=polls, unseen=ended)


@given(st.lists(STEPS, max_size=30))
def test_the_order_kept_step_by_step_is_the_order_of_sorting_afresh(steps):
    board = Board()
    for step, *values in steps:
        if step == "put":
            board.update([summary(*values)])
        elif step == "remove":
            board.remove(board.watches.keys() & values)
        elif step == "sort":
            board.sort_by(values[0])
            board.reversed = values[1]
        else:
            board.filter_by(*values)
        words = board.filter.lower().split()
        listed = [w for w in board.watches.values() if all(word in f"{w.state} {w.name}".lower() for word in words)]
        assert list(board) == sorted(listed, key=ORDERS[board.order], reverse=board.reversed)
        assert [board.row_of(watch.id) for watch in board] == list(range(len(listed)))
        assert board.active.keys() == {watch.id for watch in board.watches.values() if watch.seq is None}
        assert board.unseen.keys() == board.watches.keys() - board.active.keys()


GROUP_STEPS = st.one_of(
    st.tuples(st.just("end"), st.sampled_from([11, 12, 21, 22, 31, 32])),
    st.tuples(st.just("fold"), st.sampled_from([10, 20, 30]), st.booleans()),
    st.tuples(st.just("reverse"), st.booleans()),
    st.tuples(st.just("filter"), st.sampled_from(["", "done", "fleet", "fleet db", "web"])),
)


def member(watch_id, ended):
    group_id = watch_id // 10 * 10
    made = summary(watch_id, "web" if watch_id % 2 else "db", ended, 0)
    return made._replace(parent=group_id, root=group_id, seq=None, unseen=False)


@given(st.lists(GROUP_STEPS, max_size=20))
def test_members_are_listed_under_their_group_when_it_is_open_or_the_filter_finds_them(steps):
    board, unfolded = Board(), set()
    groups = [summary(group_id, "fleet", False, 0)._replace(policy=GroupPolicy(2, 2)) for group_id in (10, 20, 30)]
    plain = [summary(watch_id, "web", False, 0) for watch_id in (5, 25, 35)]
    board.update([*groups, *plain, *(member(group.id + n, False) for group in groups for n in (1, 2))])
    for step, value, *more in steps:
        if step == "end":
            board.update([member(value, True)])
        elif step == "fold":
            board.set_unfolded(board.watches[value], *more)
            unfolded = unfolded | {value} if more[0] else unfolded - {value}
        elif step == "reverse":
            board.reversed = value
        else:
            board.filter_by(value)

        def has_words(watch, group_name=""):
            return all(word in f"{group_name} {watch.state} {watch.name}" for word in board.filter.split())

        rows = []
        for top in sorted([*groups, *plain], key=lambda watch: watch.id, reverse=board.reversed):
            members = sorted((w for w in board.watches.values() if w.parent == top.id), key=lambda w: (w.state, w.id))
            if has_words(top):
                rows += [top, *members] if top.id in unfolded else [top]
            elif found := [each for each in members if has_words(each, top.name)]:
                rows += [top, *found]
        assert list(board) == rows
        assert {w.id: board.row_of(w.id) for w in board.watches.values() if board.row_of(w.id) is not None} == {
            watch.id: row for row, watch in enumerate(rows)
        }
