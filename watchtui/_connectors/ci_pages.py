"""The addresses of a CI's pages, which load whether or not the job passed.

Manifests' `links` are tried before this table. To turn one of these shapes into a preset, add the link to its tool;
nothing here has to change.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit


class Page(NamedTuple):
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

_END = r"(?=[/#]|\Z)"
_BUILD = "give the link of the build, with its number in it"
_QUEUED = "use the tool jenkins.queued_build, with the job and this queue_id"
_RUN = "give the link of a pull request, of a commit's /checks, or of a run, with /actions/runs/ in it"
_PIPELINE = "give the link of a merge request, or of a pipeline, with /-/pipelines/ and its number in it"
_BUILDBOT = "use the tool buildbot.build, with the builder and the build's number"
_APP = "use the tool argocd.app, with the application's name and the revision"

_PAGES = (
    Page("jenkins", r"/job/[^/#]", _BUILD),
    Page("jenkins", rf"/blue/(organizations/|pipelines{_END})", "give the build's classic link, with /job/ in it"),
    Page("github", r"/actions\b", _RUN),
    Page("github", rf"/(pull/[0-9]+|commit/[0-9a-fA-F]{{4,64}})/checks{_END}", _RUN),
    Page("github", r"/repos/[^/]+/[^/]+/(check-(runs|suites)/|commits/[^/]+/(status|check-))", _RUN),
    Page("gitlab", rf"/-/(pipelines|jobs|merge_requests|commits?|pipeline_schedules|environments){_END}", _PIPELINE),
    Page("buildbot", rf"#/?(builders|buildrequests){_END}", _BUILDBOT),
    Page("jenkins", rf"/queue/item/[0-9]+{_END}", _QUEUED, ordinary=True),
    Page("jenkins", r"/view/[^/#]+(/builds)?/?(#|\Z)", _BUILD, ordinary=True),
    Page("github", rf"/(pull|runs|check-runs)/[0-9]+{_END}", _RUN, ordinary=True),
    Page("github", rf"/commit/[0-9a-fA-F]{{7,64}}{_END}", _RUN, ordinary=True),
    Page("gitlab", rf"/(pipelines|merge_requests)/[0-9]+{_END}", _PIPELINE, ordinary=True),
    Page("buildbot", r"/builders/[^/]+/builds/[0-9]", _BUILDBOT, ordinary=True),
    Page("buildbot", rf"#/?(waterfall|grid|console|buildsets|changes){_END}", _BUILDBOT, ordinary=True),
    Page("argocd", r"/applications/[^/#]", _APP, ordinary=True),
)


def pages_like(url: str) -> Iterator[Page]:
    """The pages whose shape fits the URL. Shapes that only a CI has come first."""
    return (page for page in _PAGES if re.search(page.shape, route_of(url)))


def route_of(url: str) -> str:
    """The path, and the fragment in which a single-page site such as Buildbot keeps its own path."""
    parts = urlsplit(url)
    return parts.path + (f"#{parts.fragment.partition('?')[0]}" if parts.fragment else "")
