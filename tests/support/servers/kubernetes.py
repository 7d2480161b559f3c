"""A Kubernetes control plane with no nodes. The tests play the kubelet; the real controllers do the rest."""

import json
import os
import secrets
import ssl
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.authority import Authority
from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import eventually, free_port

ETCD = """
--data-dir=etcd --unsafe-no-fsync --listen-client-urls={url} --advertise-client-urls={url}
--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}
"""
APISERVER = """
--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
--tls-cert-file=server.crt --tls-private-key-file=server.key --token-auth-file=tokens.csv
--service-account-key-file=server.crt --service-account-signing-key-file=server.key
--service-account-issuer=https://127.0.0.1:{port} --service-cluster-ip-range=10.0.0.0/24
--endpoint-reconciler-type=none --authorization-mode=RBAC
"""
CONTROLLERS = """
--kubeconfig=kubeconfig --leader-elect=false --secure-port=0
--controllers=deployment,replicaset,statefulset,daemonset,job,serviceaccount
"""

PODS = "/api/v1/namespaces/default/pods"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
APPS = "/apis/apps/v1/namespaces/default"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"


@dataclass(frozen=True)
class Kubernetes:
    """Objects are made in the namespace "default". With `env`, `kubectl` reaches this cluster."""

    http: httpx.Client
    kubeconfig: Path
    kubectl: Path

    context = "test"

    @property
    def env(self):
        return {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.kubeconfig.with_name("cache")),
            "PATH": f"{self.kubectl.parent}{os.pathsep}{os.environ['PATH']}",
        }

    def restricted_context(self, *verbs):
        """The context of a user who may do only this, and only with pods."""
        user = self.context + "-" + "-".join(verbs)
        metadata, rule = {"name": user}, {"apiGroups": [""], "resources": ["pods"], "verbs": verbs}
        binding = {"roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}]}
        self.http.post(f"{RBAC}/roles", json={"metadata": metadata, "rules": [rule]})
        self.http.post(f"{RBAC}/rolebindings", json={"metadata": metadata, **binding})
        eventually(lambda: self.http.get(f"{PODS}/none", headers={"Impersonate-User": user}).status_code == 404)
        config = json.loads(self.kubeconfig.read_text())
        if user not in (each["name"] for each in config["users"]):
            config["users"].append({"name": user, "user": {**config["users"][0]["user"], "as": user}})
            config["contexts"].append({"name": user, "context": {"cluster": self.context, "user": user}})
            self.kubeconfig.write_text(json.dumps(config))
        return user

    def create_pod(self, name):
        self._create(PODS, name, _pod(name, restartPolicy="Never")["spec"])

    def create_job(self, name, retries=0):
        self._create(JOBS, name, {"backoffLimit": retries, "template": _pod(name, restartPolicy="Never")})

    def create_deployment(self, name, replicas=1, **spec):
        selector = {"matchLabels": {"app": name}}
        self._create(DEPLOYMENTS, name, {"replicas": replicas, "selector": selector, "template": _pod(name), **spec})

    def create_set(self, kind, name):
        """A "statefulset" of one pod, or a "daemonset"."""
        # A node without a kubelet is tainted as not ready.
        template = _pod(name, tolerations=[{"operator": "Exists"}])
        self._create(f"{APPS}/{kind}s", name, {"selector": {"matchLabels": {"app": name}}, "template": template})

    def create_node(self, name):
        self._create("/api/v1/nodes", name, {})

    def create_custom_object(self, name):
        """Define the kind Widget in the API group NAME.test, make one with no status, and return its path."""
        group, schema = f"{name}.test", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        names = {"plural": "widgets", "kind": "Widget"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        self.http.post(DEFINITIONS, json={"metadata": {"name": f"widgets.{group}"}, "spec": spec}).raise_for_status()
        widgets = f"/apis/{group}/v1/namespaces/default/widgets"
        widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": name}}
        eventually(lambda: self.http.post(widgets, json=widget).is_success, 60)
        return f"{widgets}/{name}"

    def set_condition(self, path, name):
        self._patch(path, {"status": {"conditions": [{"type": name, "status": "True"}]}})

    def delete_pod(self, name):
        self.http.delete(f"{PODS}/{name}").raise_for_status()

    def delete_custom_kind(self, name):
        self.http.delete(f"{DEFINITIONS}/widgets.{name}.test").raise_for_status()

    def set_image(self, deployment, image):
        """Start a new rollout."""
        self._patch(f"{DEPLOYMENTS}/{deployment}", {"spec": {"template": _pod(deployment, image)}})

    def pending_pods(self, name, count=1):
        """Wait until the object of that name has `count` pods that have not started, and return their names."""

        def probe():
            query = {"labelSelector": f"app={name}", "fieldSelector": "status.phase=Pending"}
            pods = self.http.get(PODS, params=query).raise_for_status().json()["items"]
            return len(pods) >= count and [pod["metadata"]["name"] for pod in pods]

        return eventually(probe, 60)

    def set_pod_status(self, pod, phase, ready=False):
        conditions = [{"type": "Ready", "status": str(ready)}]
        self._patch(f"{PODS}/{pod}/status", {"status": {"phase": phase, "conditions": conditions}})

    def crash(self, pod, restarts):
        waiting = {"name": "main", "restartCount": restarts, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
        self._patch(f"{PODS}/{pod}/status", {"status": {"phase": "Running", "containerStatuses": [waiting]}})

    def move_pods(self, name, phase, ready=False, count=1):
        """Take the object's pending pods to "Running", "Succeeded" or "Failed"."""
        for pod in self.pending_pods(name, count):
            self.set_pod_status(pod, phase, ready)

    def _create(self, collection, name, spec):
        reply = self.http.post(collection, json={"metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
        assert reply.is_success, reply.text

    def _patch(self, path, change):
        reply = self.http.patch(path, json=change, headers={"Content-Type": "application/merge-patch+json"})
        assert reply.is_success, reply.text


def _pod(app, image="app:1", **spec):
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "main", "image": image}], **spec}}


@contextmanager
def kubernetes():
    etcd, apiserver, controllers, kubectl = map(find, ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl"))
    etcd_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    url = f"https://127.0.0.1:{port}"
    with ExitStack() as stack:
        folder = stack.enter_context(scratch("kubernetes"))
        trust = ssl.create_default_context(cafile=_write_credentials(folder, url, token))
        http = stack.enter_context(client(url, verify=trust, headers={"Authorization": f"Bearer {token}"}))
        etcd_http = stack.enter_context(client(etcd_url))

        def start(program, flags, ready):
            stack.enter_context(daemon([program, *flags.split()], folder, ready))

        start(etcd, ETCD.format(url=etcd_url, peer=peer_url), lambda: answers(etcd_http, "/health"))
        start(apiserver, APISERVER.format(etcd=etcd_url, port=port), lambda: answers(http, "/readyz"))
        # No pod is admitted until the controllers have made this account.
        start(controllers, CONTROLLERS, lambda: answers(http, "/api/v1/namespaces/default/serviceaccounts/default"))
        yield Kubernetes(http, folder / "kubeconfig", Path(kubectl))


def _write_credentials(folder, url, token):
    """Write the server's keys and the client's kubeconfig, and return the CA file."""
    authority = Authority(folder)
    certificate = authority.issue()
    certificate.cert_chain_pems[0].write_to_path(folder / "server.crt")
    certificate.private_key_pem.write_to_path(folder / "server.key")
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    name = Kubernetes.context
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority": str(authority.file)}}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    return authority.file
