import pytest

from tests.support.bench import outcome
from tests.support.web import Web
from watchtui._connectors.links import check_page, watch_from_link
from watchtui._core.errors import Refusal

CI, APP = "https://ci.example.com/jenkins", {"job_path": "job/app", "build_number": "18"}
RUN = {"repo": "acme/app", "id": "42"}


@pytest.fixture
def linked(bench):
    bench.configure(connectors={"jenkins": {"base_url": CI}, "gitlab": {"base_url": "https://git.example.com/lab/"}})
    return lambda url: watch_from_link(url, bench.home, bench.config)


@pytest.mark.parametrize(
    ("url", "args"),
    [
        (f"{CI}/job/app/18", APP),
        (f" {CI}/job/app/18/console?x=1#footer ", APP),
        (f"{CI}/view/all/view/mine/job/app/18/", APP),
        ("https://CI.example.com:443/jenkins/job/app/18/", APP),
        (f"{CI}/job/team/job/7/job/a%252Fb/18/", APP | {"job_path": "job/team/job/7/job/a%252Fb"}),
        (f"{CI}/blue/organizations/jenkins/team%2Fapp/detail/app/18/pipeline", APP | {"job_path": "team/app"}),
        (f"{CI}/blue/organizations/jenkins/app/detail/main/18/pipeline/7", APP | {"job_path": "app/main"}),
        ("http://me:pw@other.example:8080/ci/job/app/18/", APP | {"base_url": "http://other.example:8080/ci"}),
    ],
)
def test_a_jenkins_build_s_page_becomes_its_preset(linked, url, args):
    assert linked(url) == {"tool": "jenkins.get_build", "args": args}


@pytest.mark.parametrize(
    ("url", "args"),
    [
        ("https://github.com/acme/app/actions/runs/42", RUN),
        ("https://www.github.com/acme/app/actions/runs/42/job/7?pr=3", RUN),
        ("https://github.com/acme/app/actions/runs/42/attempts/2", RUN | {"attempt": "2"}),
        ("https://ghe.example.com/acme/app/actions/runs/42", RUN | {"base_url": "https://ghe.example.com/api/v3"}),
    ],
)
def test_a_github_run_s_page_becomes_its_preset(linked, url, args):
    assert linked(url) == {"tool": "github.run", "args": args}


@pytest.mark.parametrize(
    ("url", "args"),
    [
        ("https://git.example.com/lab/a/b/c/-/pipelines/5/builds", {"project": "a/b/c"}),
        ("https://gitlab.com/a/b/c/-/pipelines/5", {"project": "a/b/c", "base_url": "https://gitlab.com"}),
    ],
)
def test_a_gitlab_pipeline_s_page_becomes_its_preset(linked, url, args):
    assert linked(url) == {"tool": "gitlab.pipeline", "args": {"id": "5", **args}}


@pytest.mark.parametrize(
    "url",
    [
        f"{CI}/job/app/",
        f"{CI}/job/app/18/api/json",
        f"{CI}/job/app/18/artifact/app.tar",
        "https://api.github.com/repos/acme/app/actions/runs/42",
        "https://github.com/acme/app/pull/42.diff",
        "https://other.example/acme/app/pull/42",
        "ftp://ci.example.com/job/app/18",
        "http://[",
        "job/app/18",
    ],
)
def test_any_other_address_is_no_link(linked, url):
    assert linked(url) is None


def test_a_link_to_whichever_build_is_the_last_is_refused(linked, bench):
    with pytest.raises(Refusal, match="lastBuild"):
        bench.admit(linked(f"{CI}/job/app/lastBuild/console") | {"timeout": 1})


async def test_credentials_go_only_to_the_server_that_they_were_configured_for(bench, web):
    bench.configure(connectors={"gitlab": {"base_url": "{env.GITLAB}", "token": "token-123"}})
    bench.env["GITLAB"] = web.base
    with Web() as other:
        for server, token in ((web, "token-123"), (other, None)):
            server.script("/api/v4/projects/a%2Fb/pipelines/5", {"status": "success"})
            keys = watch_from_link(server.url("/a/b/-/pipelines/5"), bench.home, bench.config)
            assert outcome(await bench.run(keys | {"timeout": 9})) == "done"
            assert [request.headers["PRIVATE-TOKEN"] for request in server.requests()] == [token]


async def test_a_link_needs_no_configuration(bench, web):
    web.script("/job/app/18/api/json", {"building": False, "result": "SUCCESS"})
    keys = watch_from_link(web.url("/job/app/18/"), bench.home, bench.config)
    assert outcome(await bench.run(keys | {"timeout": 9})) == "done"


def test_an_assistant_can_not_choose_the_server(bench, web):
    with pytest.raises(Refusal, match="leave out base_url"):
        bench.admit({"poll": "github.run", "poll_args": RUN | {"base_url": web.base}, "done_path": "id"})


@pytest.mark.parametrize(
    ("connector", "url"),
    [("jenkins", f"{CI}/job/app/18/"), ("gitlab", "https://git.example.com/lab/a/b/-/pipelines/5")],
)
def test_a_link_whose_connector_was_replaced_is_refused_with_the_file_s_name(linked, bench, connector, url):
    bench.install({"id": connector, "tools": {"get_build": {"command": ["true"]}}}, "mine.yaml")
    with pytest.raises(Refusal, match=rf'link needs the bundled connector "{connector}", which .*mine\.yaml replaces'):
        bench.admit(linked(url) | {"timeout": 1})
    bench.install(f"id: {connector}\ntools: 3", "mine.yaml")
    with pytest.raises(Refusal, match=r"mine\.yaml must be mended"):
        bench.admit(linked(url) | {"timeout": 1})


@pytest.fixture
def checked(bench):
    servers = {"jenkins": CI, "github": "https://ghe.example.com/api/v3", "gitlab": "https://git.example.com/lab/"}
    servers |= {"buildbot": "https://bb.example.com", "argocd": "https://argo.example.com"}
    bench.configure(connectors={name: {"base_url": url} for name, url in servers.items()})
    return lambda url, *keys: check_page(url, keys, bench.home, bench.config)


@pytest.mark.parametrize(
    "page",
    [
        "/job/app/",
        "/blue/organizations/jenkins/app/activity",
        "/blue/organizations/jenkins/app/detail/a%2Fb%2Fc/12/pipeline",
        "/a/b/-/merge_requests/12/pipelines",
        "/a/b/-/commit/0a1b2c3d",
        "/a/b/-/jobs/7",
        "/#/builders/5",
        "/bb/#builders/5/builds/12",
        "/#/buildrequests/9?redirect_to_build=true",
        "/a/b/pull/12/checks?check_run_id=3",
        "/a/b/commit/0a1b2c3d/checks/7",
        "/repos/a/b/commits/main/status",
    ],
)
def test_a_shape_that_only_a_ci_has_needs_a_condition_on_any_host(checked, page):
    with pytest.raises(Refusal, match="loads whether or not the job passed"):
        checked(f"https://other.example{page}")
    assert checked(f"https://other.example{page}", "until") is False


@pytest.mark.parametrize(
    ("site", "page", "advice"),
    [
        ("https://www.github.com", "/a/b/runs/12", "/actions/runs/"),
        ("https://github.com", "/a/b/commit/0a1b2c3d", "/actions/runs/"),
        ("https://ghe.example.com", "/a/b/pull/12/conflicts", "/actions/runs/"),
        ("https://gitlab.com", "/a/b/pipelines/12", "/-/pipelines/"),
        ("http://git.example.com/lab", "/a/b/merge_requests/12/edit", "/-/pipelines/"),
        (CI, "/queue/item/88/", "jenkins.queued_build"),
        (CI, "/view/nightly/", "link of the build"),
        ("https://bb.example.com", "/api/v2/builders/5/builds/12", "buildbot.build"),
        ("https://argo.example.com", "/applications/team/shop", "argocd.app"),
        ("https://argo.example.com", "/api/v1/applications/shop", "argocd.app"),
    ],
)
def test_an_ordinary_shape_is_refused_on_its_service_and_suspected_elsewhere(checked, bench, site, page, advice):
    assert watch_from_link(site + page, bench.home, bench.config) is None
    with pytest.raises(Refusal, match=advice):
        checked(site + page)
    assert checked(f"https://other.example{page}") is True
    assert checked(f"https://other.example{page}", "match") is False


def test_a_server_s_neighbour_on_the_same_host_is_only_suspected(checked):
    assert checked("https://ci.example.com/jenkins-shop/queue/item/88")
    assert checked("https://argo.example.com:8443/applications/shop")


@pytest.mark.parametrize(
    "url",
    [
        f"{CI}/login",
        "https://argo.example.com/healthz",
        "https://github.com/a/b/releases/download/v1/app.tar",
        "https://git.example.com/lab/-/readiness",
        "https://other.example/pull/12abc",
        "https://other.example/health?next=/pull/12/checks",
    ],
)
def test_a_page_that_says_nothing_of_a_job_is_not_suspected(checked, url):
    assert checked(url) is False


def test_a_manifest_s_link_of_an_ordinary_shape_counts_only_on_its_server(checked, bench):
    link = {"path": "/[^/]+/[^/]+/pull/(?P<number>[0-9]+)"}
    tool = {"parameters": {"number": {}}, "request": {"url": "{settings.base_url}/{args.number}"}, "links": [link]}
    bench.install({"id": "github", "settings": {"base_url": {"type": "string"}}, "tools": {"checks": tool}})
    assert watch_from_link("https://github.com/a/b/pull/12", bench.home, bench.config)["tool"] == "github.checks"
    assert watch_from_link("https://other.example/a/b/pull/12", bench.home, bench.config) is None


@pytest.mark.parametrize(
    ("url", "tool", "args"),
    [
        ("https://bb.example.com/#/builders/5/builds/12", "buildbot.build", {"builder": "5", "number": "12"}),
        ("https://bb.example.com/#builders/5/builds/12/steps/2", "buildbot.build", {"builder": "5", "number": "12"}),
        *[
            (f"https://{host}/a/b/pull/12{tab}", "github.checks", {"repo": "a/b", "pr": "12"} | server)
            for host, server in [("ghe.example.com", {}), ("github.com", {"base_url": "https://api.github.com"})]
            for tab in ("", "/", "/checks?check_run_id=3", "/files#diff-1", "/commits")
        ],
        ("https://ghe.example.com/a/b/commit/0a1b2c3d/checks/7", "github.checks", {"repo": "a/b", "sha": "0a1b2c3d"}),
        *[
            (f"https://git.example.com/lab/a/b/c{page}", "gitlab.merge_request", {"project": "a/b/c", "iid": "12"})
            for tab in ("", "/pipelines", "/diffs?commit_id=1", "/commits", "#note_3")
            for page in (f"/-/merge_requests/12{tab}", f"/merge_requests/12{tab}")
        ],
        (
            "https://argo.example.com/applications/argocd/shop?view=tree",
            "argocd.app",
            {"name": "shop", "revision": "any"},
        ),
        (
            f"{CI}/blue/organizations/jenkins/app/detail/feature%2Flogin/18/pipeline",
            "jenkins.get_build",
            APP | {"job_path": "app/feature%252Flogin"},
        ),
    ],
)
def test_further_pages_become_their_presets(checked, bench, url, tool, args):
    assert watch_from_link(url, bench.home, bench.config) == {"tool": tool, "args": args}
