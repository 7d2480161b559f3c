"""A real server's log across a rotation, its certificate, and what is made of a stop, a reload and a password."""

import os

import pytest

from tests.support.outcomes import DONE, UNREADABLE, ending, still_waiting, verdict_of
from tests.support.servers.nginx import CERTIFICATE_DAYS, site
from tests.support.waiting import eventually


@pytest.fixture(name="site")
def own_site():
    with site() as server:
        yield server


def begun(program, **keys):
    """A watch that has read its target and still waits."""
    added = program.add(every=0.1, timeout="2m", **keys)
    still_waiting(program, added)
    return added


def still_waiting_through(program, watch_id, error):
    eventually(lambda: error in (program.show(watch_id)["error"] or ""), 60)
    enough = program.show(watch_id)["polls"] + 5
    eventually(lambda: (record := program.show(watch_id))["polls"] >= enough or record["state"] != "active", 60)
    assert program.show(watch_id)["state"] == "active"


def detail_when_done(program, watch_id):
    assert verdict_of(program, watch_id) == DONE
    return program.show(watch_id)["detail"]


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
    watch = watch_log(program, nginx, stages=[{"match": "GET /first"}, {"match": "GET /second"}])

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


def test_a_stopped_server_is_unreachable_and_its_port_and_process_are_gone_but_not_its_page(program, site):
    page_gone = begun(program, http=site.url("/version"), until="gone()")
    unreachable = begun(program, http=site.url("/version"), until="not reachable", stable_for=0.5)
    port_gone = begun(program, tcp=site.address, until="gone()")
    process_gone = begun(program, process=site.process.pid, until="gone()")

    site.stop()

    assert "connection refused" in detail_when_done(program, unreachable)
    assert "connection refused" in detail_when_done(program, port_gone)
    assert "exited 0" in detail_when_done(program, process_gone)
    still_waiting_through(program, page_gone, "connection refused")


def test_a_password_is_no_removal_and_no_outage(program, site):
    gone = begun(program, http=site.url("/version"), until="gone()")
    unreachable = begun(program, http=site.url("/version"), until="not reachable", stable_for=0.5)

    site.ask_for_password()

    still_waiting_through(program, unreachable, "401")
    still_waiting_through(program, gone, "401")
    (site.root / "version").unlink()
    site.reload()
    assert "404" in detail_when_done(program, gone)


def test_a_password_blocks_a_watch_unless_it_has_it_or_names_the_status(program, site):
    site.ask_for_password()
    url = site.url("/version")
    assert ending(program.wait(http=url, timeout=30)) == UNREADABLE
    assert ending(program.wait(http=url, until="http.status in [200, 401]", timeout=30)) == DONE
    result = program.wait(http=url.replace("//", "//operator:letmein@"), timeout=30)
    assert ending(result) == DONE and "HTTP 200" in result.record["detail"]


def test_a_reload_is_no_outage_and_its_new_answer_holds_steadily(program, site):
    outage = begun(program, http=site.url("/version"), until="not reachable", stable_for=1)
    rolled_out = begun(program, http=site.url("/version"), until='text == "2"', stable_for=1)

    site.reload()
    site.reload("return 200 2;")

    assert verdict_of(program, rolled_out) == DONE
    still_waiting(program, outage)


def test_a_changed_file_of_the_same_size_and_time_is_seen(program, site):
    os.utime(site.root / "version", (1e9, 1e9))
    changed = begun(program, http=site.url("/version"), until='text == "2"')

    (site.root / "next").write_text("2")
    os.utime(site.root / "next", (1e9, 1e9))
    (site.root / "next").rename(site.root / "version")

    assert verdict_of(program, changed) == DONE
