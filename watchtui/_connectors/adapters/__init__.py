"""What a service's replies need that a manifest can't say. A tool names its adapter with the key `adapter`."""

from collections.abc import Callable

from watchtui._connectors.adapters.argocd import SupersededOperation
from watchtui._connectors.adapters.base import Adapter
from watchtui._connectors.adapters.docker import ContainerState
from watchtui._connectors.adapters.github import CommitChecks
from watchtui._connectors.adapters.gitlab import LatestPipeline
from watchtui._connectors.adapters.kubernetes import EndedJob, PodTrouble, ReadyObjects, Rollout
from watchtui._connectors.adapters.kubernetes_deletion import DeletedObjects
from watchtui._connectors.adapters.redfish import RedfishResource, RedfishTask
from watchtui._connectors.adapters.slurm import LastRows
from watchtui._connectors.adapters.systemd import UnloadedUnit

ADAPTERS: dict[str, Callable[[], Adapter]] = {
    "argocd-application": SupersededOperation,
    "container-state": ContainerState,
    "github-checks": CommitChecks,
    "gitlab-merge-request": LatestPipeline,
    "kubernetes-deleted": DeletedObjects,
    "kubernetes-job": EndedJob,
    "kubernetes-pod": PodTrouble,
    "kubernetes-ready": ReadyObjects,
    "kubernetes-rollout": Rollout,
    "redfish-resource": RedfishResource,
    "redfish-task": RedfishTask,
    "sacct-rows": LastRows,
    "systemd-unit": UnloadedUnit,
}
