"""Telling whether a merge request's pipeline is that of its latest commit."""

from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import FieldAdapter


class LatestPipeline(FieldAdapter):
    """Adds `status`, that of the head pipeline, unless that is still the pipeline of the commit before a push."""

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        pipeline, commit = poll.get("head_pipeline"), poll.get("pipeline_commit")
        if not isinstance(pipeline, Mapping) or not poll.get("sha"):
            return {}
        # A merged results pipeline runs on a commit of its own, which merges the latest one into the target branch.
        parents = commit.get("parent_ids") if isinstance(commit, Mapping) else None
        tested = [pipeline.get("sha"), *(parents[1:] if isinstance(parents, list) else ())]
        return {"status": pipeline.get("status")} if poll["sha"] in tested else {}
