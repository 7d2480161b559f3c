from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.watch import State
from watchtui._store.rows import Summary
from watchtui._ui.board import ORDERS, Board

NAMES = st.sampled_from(["api", "API db", "db", "web"])
STEPS = st.one_of(
    st.tuples(st.just("put"), st.integers(1, 8), NAMES, st.booleans(), st.integers(0, 3)),
    st.tuples(st.just("remove"), st.integers(1, 8)),
    st.tuples(st.just("sort"), st.sampled_from(list(ORDERS)), st.booleans()),
    st.tuples(st.just("filter"), st.sampled_from(["", "a", "api", "api db", "done", "Db"])),
)


def summary(watch_id, name, ended, polls):
    blank = Summary(*[None] * len(Summary._fields))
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
