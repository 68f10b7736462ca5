"""What the operator's tests share."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from harness import Json, Metrics, NacosCluster, Namespace, eventually, run
from harness.fixtures import KEEP_OPERATOR

NODE_IP = "10.200.0.1"
DNS_PORT = 53
API_PORT = 6443
OPERATOR_PODS = "app.kubernetes.io/name=knacos-controller"


def condition(resource: Json, kind: str) -> Json:
    """The condition for the resource's current spec, or nothing."""
    generation = resource["metadata"]["generation"]
    conditions = resource.get("status", {}).get("conditions", [])
    return next((c for c in conditions if (c["type"], c["observedGeneration"]) == (kind, generation)), {})


def wait_reason(namespace: Namespace, resource: str, kind: str, reason: str, saying: str = "") -> Json:
    """Waits until a condition of `resource`, such as nacoscluster/demo, has this reason and these words."""
    return eventually(
        lambda: condition(namespace.get(*resource.split("/")), kind),
        lambda found: found.get("reason") == reason and saying in found["message"],
        timeout=150,
    )


def change(cluster: NacosCluster, **spec: object) -> None:
    cluster.namespace.patch("nacoscluster", cluster.name, {"spec": spec})


def lives(cluster: NacosCluster) -> dict[str, tuple[str, int]]:
    """For each pod, what changes if it is replaced or restarted."""
    return {
        pod["metadata"]["name"]: (
            pod["metadata"]["uid"],
            sum(container["restartCount"] for container in pod["status"].get("containerStatuses", [])),
        )
        for pod in cluster.pods()
    }


def event_reasons(cluster: NacosCluster) -> set[str]:
    return {e["reason"] for e in cluster.namespace.items("events") if e["involvedObject"]["kind"] == "NacosCluster"}


def may(namespace: Namespace, account: str, *request: str) -> bool:
    """Whether a service account of `namespace` may do what `kubectl auth can-i` is asked."""
    try:
        namespace("auth", "can-i", *request, f"--as=system:serviceaccount:{namespace.name}:{account}")
    except AssertionError as refusal:
        assert "no" in str(refusal).split(), refusal
        return False
    return True


def leader(operator: Namespace) -> str:
    """The name of the pod that holds the Lease, or nothing."""
    return str(operator.get("lease", "knacos-controller")["spec"].get("holderIdentity", "").split("_")[0])


def leader_metrics(operator: Namespace) -> Metrics:
    return Metrics.scrape(f"{operator.get('pod', leader(operator))['status']['podIP']}:8080")


def require_own_cluster() -> None:
    assert not KEEP_OPERATOR, "this test disturbs the whole of Kubernetes, so it cannot run on a shared one"


@contextmanager
def silenced(port: int) -> Iterator[None]:
    """Drops every packet to a port of the node, in the local cluster's own network namespace."""
    require_own_cluster()
    socket.create_connection((NODE_IP, port), timeout=30).close()
    chain = f"type filter hook input priority -10; ip daddr {NODE_IP} th dport {port} drop;"
    run("nft", "--file", "-", stdin=f"table ip outage {{ chain input {{ {chain} }}; }}")
    try:
        with pytest.raises(TimeoutError):
            socket.create_connection((NODE_IP, port), timeout=0.5)
        yield
    finally:
        run("nft", "delete", "table", "ip", "outage")


@contextmanager
def timed(what: str) -> Iterator[None]:
    """Prints how long the block took, for `pytest -rP`. A busy machine decides that, so nothing asserts it."""
    start = time.monotonic()
    yield
    print(f"{time.monotonic() - start:5.1f} s  {what}")
