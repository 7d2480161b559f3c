"""The manual's own example of a job, against a real PostgreSQL."""

import gzip


def dump(program, postgres, database):
    text = f"{postgres.programs}/pg_dump -h {postgres.folder} -p {postgres.port} -U admin {database} | gzip > shop.gz"
    return program.run("exec", "--wait", "--json", text).record


def test_a_dump_that_works_is_done(program, postgres):
    record = dump(program, postgres, "postgres")
    assert record["state"] == "done", record["output"]
    assert b"database dump complete" in gzip.decompress((program.folder / "shop.gz").read_bytes())


def test_a_dump_that_fails_is_not_hidden_by_gzip(program, postgres):
    record = dump(program, postgres, "shopp")
    assert (record["state"], record["exit_code"]) == ("failed", 1)
    assert 'database "shopp" does not exist' in record["detail"]
