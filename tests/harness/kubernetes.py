"""The local Kubernetes. Tests run in its network namespace, so pod and Service addresses are reachable."""

from __future__ import annotations

import base64
import json
from typing import Any

from harness import evidence
from harness.members import Endpoint
from harness.programs import run
from harness.waiting import eventually
from harness.wire import Json

BUSYBOX_IMAGE = "localhost/pause:local"  # Has sh, sleep, httpd, nc and nslookup.
OPERATOR_NAMESPACE = "knacos-system"


def helm(*arguments: object) -> str:
    return run("helm", *arguments)


def is_ready(resource: Json) -> bool:
    """Whether a pod or a NacosCluster has the condition Ready, for its current spec, and is not being deleted."""
    metadata = resource["metadata"]
    generation = metadata.get("generation")
    return "deletionTimestamp" not in metadata and any(
        (c["type"], c["status"], c.get("observedGeneration", generation)) == ("Ready", "True", generation)
        for c in resource.get("status", {}).get("conditions", [])
    )


class Kubectl:
    """Call it with kubectl's arguments. It returns the output, and raises AssertionError if kubectl fails."""

    def __init__(self, *options: str) -> None:
        self._options = options

    def __call__(self, *arguments: object, stdin: str = "") -> str:
        return run("kubectl", *self._options, *arguments, stdin=stdin)

    def apply(self, *resources: Json) -> None:
        self("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": resources}))

    def find(self, kind: str, name: str) -> Json | None:
        text = self("get", kind, name, "--ignore-not-found", "-o", "json")
        return json.loads(text) if text else None

    def get(self, kind: str, name: str) -> Json:
        resource = self.find(kind, name)
        assert resource, f"there is no {kind} {name}"
        return resource

    def items(self, kind: str, selector: str = "") -> list[Json]:
        return list(json.loads(self("get", kind, "--selector", selector, "-o", "json"))["items"])

    def patch(self, kind: str, name: str, change: Json) -> None:
        self("patch", kind, name, "--type", "merge", "--patch", json.dumps(change))

    def wait_ready(self, kind: str, name: str, timeout: float = 180) -> Json:
        return eventually(lambda: self.get(kind, name), is_ready, timeout, tolerate=(AssertionError,))

    def secret(self, name: str) -> dict[str, str]:
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}


class Namespace(Kubectl):
    """kubectl within one namespace."""

    def __init__(self, name: str) -> None:
        super().__init__("--namespace", name)
        self.name = name

    def create(self, labels: dict[str, str] | None = None) -> None:
        """Creates it, enforcing the `restricted` Pod Security level unless `labels` say otherwise."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"} | (labels or {})
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}})
        eventually(lambda: self.find("serviceaccount", "default"))
        evidence.sources[f"namespace {self.name}"] = self.describe

    def delete(self) -> None:
        del evidence.sources[f"namespace {self.name}"]
        self("delete", "namespace", self.name, "--wait=false", "--ignore-not-found")

    def describe(self) -> str:
        parts = [self("get", "pods", "-o", "wide"), evidence.tail(self("get", "events"))]
        for pod in self.items("pods"):
            name = pod["metadata"]["name"]
            parts += [f"--- {name}", self("logs", name, "--ignore-errors", "--tail", evidence.TAIL_LINES)]
        return "\n".join(parts)

    def run_pod(self, name: str, annotations: dict[str, str] | None = None, **container: Any) -> None:
        """Creates a busybox pod that sleeps. `container` adds to or replaces the fields of its container."""
        security = {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        usual = {"name": "app", "image": BUSYBOX_IMAGE, "securityContext": security}
        spec = {"terminationGracePeriodSeconds": 1, "containers": [usual | container]}
        metadata = {"name": name, "annotations": annotations or {}}
        self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


class NacosCluster:
    def __init__(self, namespace: Namespace, name: str) -> None:
        self.namespace = namespace
        self.name = name
        self.selector = f"app.kubernetes.io/name=knacos,knacos.io/cluster={name}"

    def apply(self, spec: Json) -> None:
        metadata = {"name": self.name}
        self.namespace.apply(
            {"apiVersion": "knacos.io/v1alpha1", "kind": "NacosCluster", "metadata": metadata, "spec": spec}
        )

    def get(self) -> Json:
        return self.namespace.get("nacoscluster", self.name)

    def pods(self) -> list[Json]:
        return self.namespace.items("pods", self.selector)

    def wait_ready(self, timeout: float = 180) -> None:
        """Waits for the condition Ready, and for every member that the spec asks for."""
        replicas = self.namespace.wait_ready("nacoscluster", self.name, timeout)["spec"].get("replicas", 3)
        eventually(lambda: [is_ready(pod) for pod in self.pods()], lambda ready: ready == [True] * replicas, timeout)

    @property
    def password(self) -> str:
        return self.namespace.secret(f"{self.name}-admin")["password"]

    def members(self) -> list[Endpoint]:
        """The pods that have an address now, in name order."""
        password = self.password
        return [Endpoint(ip, password=password) for pod in self.pods() if (ip := pod["status"].get("podIP"))]

    def service(self) -> Endpoint:
        """The client Service, which has only the HTTP and gRPC ports."""
        return Endpoint(self.namespace.get("service", self.name)["spec"]["clusterIP"], password=self.password)
