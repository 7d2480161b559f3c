"""A real server's log across a rotation, and its certificate."""

import pytest

from tests.support.outcomes import DONE, UNREADABLE, ending, still_waiting, verdict_of
from tests.support.servers.nginx import CERTIFICATE_DAYS


def watch_log(program, nginx, **keys):
    watch = program.add(log={"path": nginx.access_log, "from": "end"}, every=0.1, timeout="2m", **keys)
    still_waiting(program, watch)
    return watch


def test_a_log_is_followed_into_the_new_file(program, nginx):
    nginx.visit("/deployed/1")
    watch = watch_log(program, nginx, match="GET /deployed/", capture={"n": r"/deployed/(\d+)"}, message="{captured.n}")

    nginx.move_log()
    nginx.reopen_log()
    nginx.visit("/deployed/2")

    assert verdict_of(program, watch) == DONE
    assert program.show(watch)["message"] == "2"


def test_the_rest_of_the_renamed_log_is_read_before_the_new_one(program, nginx):
    watch = watch_log(program, nginx, match="GET /first", fail_match="GET /second")

    old = nginx.move_log()
    nginx.visit("/first", log=old)
    nginx.reopen_log()
    nginx.visit("/second")

    assert verdict_of(program, watch) == DONE


def test_a_certificate_from_an_unknown_authority_ends_the_watch_at_once(program, nginx):
    result = program.wait(http={"url": nginx.tls_url, "verify": True}, timeout=30)
    assert ending(result) == UNREADABLE
    assert result.record["polls"] == 1
    assert "certificate" in result.record["error"]


@pytest.mark.parametrize("trust", ["the CA file", "anyone"])
def test_a_trusted_server_is_read_and_its_certificate_is_dated(program, nginx, trust):
    result = program.wait(
        http={"url": nginx.tls_url, "verify": nginx.ca_file if trust == "the CA file" else False},
        until=f'status == "up" and {CERTIFICATE_DAYS - 1} <= http.cert_days <= {CERTIFICATE_DAYS}',
        max_polls=1,
    )
    assert ending(result) == DONE


def test_the_file_of_another_authority_does_not_vouch_for_the_server(program, nginx, authority):
    assert ending(program.wait(http={"url": nginx.tls_url, "verify": authority.file}, timeout=30)) == UNREADABLE
