"""The addresses of a CI's pages, which load whether or not the job passed.

Manifests' `links` are tried before this table, but the bundled manifests are loaded only for an address that fits one
of its shapes. So a preset's link needs a shape here.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit


class CiPage(NamedTuple):
    """One shape of address, and what to watch instead."""

    connector: str
    # Searched for in the path, followed by "#" and the fragment if there is one.
    shape: str
    instead: str
    # An ordinary site has such addresses too, so the shape counts only on a server of the connector.
    ordinary: bool = False


# The services' own sites, which count whatever config.yaml says.
SITES = {"github": "github.com", "gitlab": "gitlab.com"}
SERVICES = {"jenkins": "Jenkins", "github": "GitHub", "gitlab": "GitLab", "buildbot": "Buildbot", "argocd": "Argo CD"}

# By which a service's replies are known: a regex for a line of their headers.
_HEADERS = {
    "jenkins": r"x-(jenkins|hudson)\b",
    "github": r"x-github-|server: github\.com",
    "gitlab": r"x-gitlab-|gitlab-(lb|sv):|set-cookie: .*_gitlab_session",
    "buildbot": r"server: (twistedweb|buildbot)",
    "argocd": r"set-cookie: .*argocd\.|server: argo ?cd|x-argocd-",
}
# GitHub Pages has GitHub's headers, and this one too. It serves ordinary sites.
_OF_GITHUB_PAGES = "x-fastly-request-id"

_END = r"(?=[/#]|\Z)"
_BUILD = "give the link of the build, with its number in it"
_QUEUED = "use the tool jenkins.queued_build, with the job and this queue_id"
_RUN = "give the link of a pull request, of a commit's /checks, or of a run, with /actions/runs/ in it"
_PIPELINE = "give the link of a merge request, or of a pipeline, with /-/pipelines/ and its number in it"
_BUILDBOT = "use the tool buildbot.build, with the builder and the build's number"
_APP = "use the tool argocd.app, with the application's name and the revision"

_PAGES = (
    CiPage("jenkins", r"/job/[^/#]", _BUILD),
    CiPage("jenkins", rf"/blue/(organizations/|pipelines{_END})", "give the build's classic link, with /job/ in it"),
    CiPage("github", r"/actions\b", _RUN),
    CiPage("github", rf"/(pull/[0-9]+|commit/[0-9a-fA-F]{{4,64}})/checks{_END}", _RUN),
    CiPage("github", r"/repos/[^/]+/[^/]+/(check-(runs|suites)/|commits/[^/]+/(status|check-))", _RUN),
    CiPage("gitlab", rf"/-/(pipelines|jobs|merge_requests|commits?|pipeline_schedules|environments){_END}", _PIPELINE),
    CiPage("buildbot", rf"#/?(builders|buildrequests){_END}", _BUILDBOT),
    CiPage("jenkins", rf"/queue/item/[0-9]+{_END}", _QUEUED, ordinary=True),
    CiPage("jenkins", r"/view/[^/#]+(/builds)?/?(#|\Z)", _BUILD, ordinary=True),
    CiPage("github", rf"/(pull|runs|check-runs)/[0-9]+{_END}", _RUN, ordinary=True),
    CiPage("github", rf"/commit/[0-9a-fA-F]{{7,64}}{_END}", _RUN, ordinary=True),
    CiPage("gitlab", rf"/(pipelines|merge_requests)/[0-9]+{_END}", _PIPELINE, ordinary=True),
    CiPage("buildbot", r"/builders/[^/]+/builds/[0-9]", _BUILDBOT, ordinary=True),
    CiPage("buildbot", rf"#/?(waterfall|grid|console|buildsets|changes){_END}", _BUILDBOT, ordinary=True),
    CiPage("argocd", r"/applications/[^/#]", _APP, ordinary=True),
)


def pages_like(url: str) -> Iterator[CiPage]:
    """The pages whose shape fits the URL. Shapes that only a CI has come first."""
    return (page for page in _PAGES if re.search(page.shape, route_of(url)))


def doubt_of_page(url: str, headers: Mapping[str, str]) -> str | None:
    """Why this page's loading is no success, if it is shaped like a CI's and its reply's headers are a CI's."""
    lines = () if _OF_GITHUB_PAGES in headers else [f"{name}: {value}".lower() for name, value in headers.items()]
    service = next((name for name, mark in _HEADERS.items() if any(re.match(mark, line) for line in lines)), None)
    if not service or not any(pages_like(url)):
        return None
    instead = next(page.instead for page in (*pages_like(url), *_PAGES) if page.connector == service)
    return (
        f"this is a page of {SERVICES[service]}, which loads whether or not the job passed; "
        f"{instead}, or until: reachable to wait for the page itself"
    )


def route_of(url: str) -> str:
    """The path, and the fragment in which a single-page site such as Buildbot keeps its own path."""
    parts = urlsplit(url)
    return parts.path + (f"#{parts.fragment.partition('?')[0]}" if parts.fragment else "")
