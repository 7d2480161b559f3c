"""A variable reaches a real database as a value, and never as a part of the query."""

import pytest

VALUE = "x'; SELECT 'y\\"


@pytest.mark.parametrize(
    ("kind", "server", "query"),
    [
        ("postgres", "postgres", "SELECT '<{v}>' WHERE 2 > {n} AND interval '{n} days' > interval '1 hour' LIMIT {n}"),
        ("mysql", "mariadb", "SELECT '<{v}>' FROM DUAL WHERE 2 > {n} AND 'a%' LIKE '%'"),
    ],
)
def test_a_stored_query_binds_its_variables(program, request, kind, server, query):
    target = {kind: {"url": request.getfixturevalue(server).url, "query": query}}
    watch = program.add(vars={"v": VALUE, "n": 1}, until='value == "<{v}>"', max_polls=1, **target)
    assert program.record("wait", "--id", watch)["state"] == "done"
