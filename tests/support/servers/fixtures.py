"""A pytest plugin: a session fixture for each real server, and the rule that CI skips nothing."""

import importlib
import os

import pytest

# Tests that share one of these are sent to one xdist worker, so that the server starts once.
SLOW_TO_START = ("kubernetes", "buildbot", "prometheus", "postgres", "mariadb", "mysql", "moto")


def _server_fixture(name):
    @pytest.fixture(name=name, scope="session")
    def fixture():
        start = getattr(importlib.import_module(f"tests.support.servers.{name}"), name)
        with start() as server:
            yield server

    return fixture


buildbot = _server_fixture("buildbot")
kubernetes = _server_fixture("kubernetes")
nginx = _server_fixture("nginx")
ntfy = _server_fixture("ntfy")
prometheus = _server_fixture("prometheus")
sshd = _server_fixture("sshd")
postgres = _server_fixture("postgres")
mariadb = _server_fixture("mariadb")
mysql = _server_fixture("mysql")
redis = _server_fixture("redis")
dnsmasq = _server_fixture("dnsmasq")
moto = _server_fixture("moto")


# First, because xdist reads the marks in this same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for name in SLOW_TO_START:
            if name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _forbid_skip(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("WATCHTUI_REQUIRE_SERVERS") == "1":
        *_, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"WATCHTUI_REQUIRE_SERVERS=1 allows no skip. {reason}"
    return report
