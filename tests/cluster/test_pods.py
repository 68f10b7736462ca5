"""Pods as instances, and what a pod's end does to the instances that its SDK registered."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import NO_BEATS_NEEDED, ROOT, Http, Service, eventually, fresh, instance, run, succeeded
from harness.kubernetes import BUSYBOX_IMAGE, is_ready
from harness.waiting import throughout
from sdk.driver import JAVA_3

CONSENT = "knacos.io/watched-by"
PORTS = [{"name": "web", "containerPort": 8080}, {"name": "rpc", "containerPort": 9090}]


@pytest.fixture(scope="module")
def cluster(new_module_namespace, start_cluster):
    """In a namespace that allows the host paths through which providers get their SDK."""
    return start_cluster(new_module_namespace({"pod-security.kubernetes.io/enforce": "privileged"}))


@pytest.fixture(scope="module")
def members(cluster):
    return cluster.members()


def annotated(service, **more):
    return {f"knacos.io/{name}": value for name, value in ({"service": service.name} | more).items()}


def hosts(member, service):
    return member.http.json("GET", "/v1/ns/instance/list", **service.http_key)["hosts"]


def wait_listed(members, service, expected, field="port"):
    """Waits until every member lists exactly these values of the field, and returns the last one's instances."""
    for member in members:
        found = eventually(
            lambda member=member: hosts(member, service), lambda found: sorted(h[field] for h in found) == expected, 90
        )
    return found


def warnings(namespace, pod):
    selector = f"involvedObject.name={pod},reportingComponent=knacos.io/registry"
    events = json.loads(namespace("get", "events", "--field-selector", selector, "-o", "json"))["items"]
    return sorted((event["reason"], event["message"]) for event in events)


def bare_pod(name, annotations=None, **spec):
    metadata = {"name": name, "annotations": annotations or {}}
    spec = {"containers": [{"name": "app", "image": BUSYBOX_IMAGE, "ports": PORTS}]} | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def place_pod(namespace, name, ip, annotations):
    """A Ready pod at an address of our choice. No node runs it, since a node would choose the address itself."""
    namespace.apply(bare_pod(name, annotations, schedulerName="nobody"))
    status = {
        "phase": "Running",
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    namespace("patch", "pod", name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))


def test_a_pod_is_an_instance_whose_health_is_its_readiness(cluster, members, kubectl):
    namespace, service, name = cluster.namespace, Service(), fresh("pod")
    kubectl("label", "nodes", "--all", "--overwrite", "topology.kubernetes.io/zone=zone-a")
    probe = {"exec": {"command": ["sh", "-c", "test -s /dev/shm/ready"]}, "periodSeconds": 1, "failureThreshold": 1}
    namespace.run_pod(name, annotated(service), ports=PORTS, readinessProbe=probe | {"timeoutSeconds": 20})
    [host] = wait_listed(members, service, [False], "healthy")
    pod = eventually(lambda: namespace.get("pod", name), lambda pod: pod["status"]["phase"] == "Running")
    assert (host["ip"], host["port"]) == (pod["status"]["podIP"], 8080)
    place = {"k8s.pod": name, "k8s.namespace": namespace.name, "k8s.node": pod["spec"]["nodeName"], "zone": "zone-a"}
    assert host["metadata"] == place

    for content, healthy in (("yes", True), ("", False)):
        namespace("exec", name, "--", "sh", "-c", f"echo -n {content} >/dev/shm/ready")
        wait_listed(members, service, [healthy], "healthy")

    with members[1].connect() as subscriber:
        service.subscribe(subscriber)
        namespace("delete", "pod", name, "--wait=false")
        service.wait_pushed(subscriber, [], timeout=60)
    wait_listed(members, service, [])


def test_every_annotation_counts_and_can_be_changed_on_a_running_pod(cluster, members):
    service, name = Service(group="shop", namespace="dev"), fresh("pod")
    annotations = {"port": "rpc", "group": "shop", "namespace": "dev", "cluster": "east", "weight": "2.5"}
    annotations |= {"metadata": '{"版本": "2"}\n', "registry": cluster.name}
    place_pod(cluster.namespace, name, "192.0.2.10", annotated(service, **annotations))
    [host] = wait_listed(members, service, [9090])
    assert (host["clusterName"], host["weight"], host["metadata"]["版本"]) == ("east", 2.5, "2")
    [row] = members[0].http.json("GET", "/v3/admin/knacos/instances", **service.http_key)["data"]["pageItems"]
    assert (row["source"], row["member"]) == ("pod", "")

    cluster.namespace("annotate", "pod", name, "--overwrite", "knacos.io/port=81")
    wait_listed(members, service, [81])
    cluster.namespace("annotate", "pod", name, "--overwrite", "knacos.io/registry=another")
    wait_listed(members, service, [])


def test_a_bad_annotation_gives_one_event_from_three_members(cluster, members):
    namespace, service, name = cluster.namespace, Service(), fresh("pod")
    place_pod(namespace, name, "192.0.2.11", annotated(service, weight="heavy"))
    for member in members:
        eventually(lambda member=member: member.metrics()["knacos_pod_faults"] == 1)
        assert hosts(member, service) == []
    namespace("label", "pod", name, "touched=again")
    namespace("annotate", "pod", name, "--overwrite", "knacos.io/weight=3")
    wait_listed(members, service, [3], "weight")
    [(reason, message)] = eventually(lambda: warnings(namespace, name))
    assert reason == "InvalidAnnotation" and "knacos.io/weight: 'heavy'" in message


def test_another_namespace_needs_both_consents_and_keeps_to_its_limits(cluster, members, new_namespace, kubectl):
    shop, service, forbidden = new_namespace(), Service(group="shop"), Service(group="bank")
    shop.run_pod("allowed", annotated(service, group="shop"), ports=PORTS)
    shop.run_pod("stray", annotated(forbidden, group="bank"), ports=PORTS)
    uids = [pod["metadata"]["uid"] for pod in cluster.pods()]

    def set_sources(*sources):
        cluster.namespace.patch("nacoscluster", cluster.name, {"spec": {"podSources": sources}})

    def stays_unlisted():
        throughout(3, lambda: [hosts(member, service) for member in members], lambda lists: not any(lists))

    set_sources({"namespace": shop.name, "groups": ["shop"]})
    shop.wait_ready("pod", "allowed")
    kubectl("label", "namespace", shop.name, f"{CONSENT}=elsewhere")
    stays_unlisted()

    kubectl("label", "namespace", shop.name, "--overwrite", f"{CONSENT}={cluster.namespace.name}")
    wait_listed(members, service, [8080])
    [(reason, message)] = eventually(lambda: warnings(shop, "stray"))
    assert reason == "RegistrationNotAllowed" and "'bank'" in message
    assert hosts(members[0], forbidden) == []

    set_sources({"namespace": shop.name, "groups": ["bank"]})
    wait_listed(members, forbidden, [8080])
    wait_listed(members, service, [])

    kubectl("label", "namespace", shop.name, f"{CONSENT}-")
    wait_listed(members, forbidden, [])
    kubectl("label", "namespace", shop.name, f"{CONSENT}={cluster.namespace.name}")
    wait_listed(members, forbidden, [8080])
    set_sources()
    wait_listed(members, forbidden, [])
    assert [pod["metadata"]["uid"] for pod in cluster.pods()] == uids


def test_a_terminating_pods_registrations_are_withheld_and_its_successor_inherits_nothing(cluster, members):
    namespace, service, declared, name = cluster.namespace, Service(), Service(), fresh("pod")
    namespace.apply(bare_pod(name, annotated(declared), terminationGracePeriodSeconds=600))
    ip = namespace.wait_ready("pod", name)["status"]["podIP"]
    beating = service.http_key | {"ip": ip, "port": 2, "metadata": NO_BEATS_NEEDED}

    with members[0].connect() as provider, members[1].connect() as subscriber, members[2].connect() as successor:
        succeeded(service.register(provider, instance(1, ip=ip)), "InstanceResponse")
        succeeded(service.register(successor, instance(3, ip="192.0.2.12")), "InstanceResponse")
        members[2].http.ok("POST", "/v1/ns/instance", **beating)
        wait_listed(members, declared, [8080])
        members[0].http.ok("PUT", "/v1/ns/instance", **declared.http_key, ip=ip, port=8080, weight=7)
        members[0].http.ok("PUT", "/v1/ns/instance", **service.http_key, ip=ip, port=1, weight=7)
        wait_listed(members, declared, [7], "weight")
        wait_listed(members, service, [1, 1, 7], "weight")
        service.subscribe(subscriber)

        namespace("delete", "pod", name, "--wait=false")
        service.wait_pushed(subscriber, [3], timeout=60)
        members[2].http.ok("PUT", "/v1/ns/instance/beat", **beating)
        succeeded(service.register(provider, instance(1, ip=ip)), "InstanceResponse")
        wait_listed(members, service, [3])
        assert namespace.get("pod", name)["status"]["phase"] == "Running"

        # The old connection stays open, as one from a vanished pod does until it is probed.
        namespace("delete", "pod", name, "--force", "--grace-period=0")
        place_pod(namespace, fresh("pod"), ip, annotated(declared))
        wait_listed(members, declared, [1], "weight")
        assert [[host["port"] for host in hosts(member, service)] for member in members] == [[3]] * 3
        succeeded(service.register(successor, instance(1, ip=ip)), "InstanceResponse")
        assert wait_listed(members, service, [1])[0]["weight"] == 1


# The worst of providers: on SIGTERM it stops serving at once, never deregisters, and stays connected until it is
# killed. Its port follows from its address, since the consumer's driver reports only ports.
PROVIDER = """
port=$((20000 + ${IP##*.}))
cd /dev/shm && echo ok >index.html
httpd -f -p $port & trap "kill $!" TERM
{
  echo '{"op": "open", "client": "c", "servers": "'$SERVERS'", "username": "'$username'", "password": "'$password'"}'
  echo '{"op": "register", "client": "c", "key": "'$SERVICE'", "ip": "'$IP'", "port": '$port'}'
  sleep inf
} | HOME=/dev/shm /sdk/driver >answers &
while true; do sleep 1; done
"""


def provider_deployment(cluster, service):
    paths = {"sdk": run(ROOT / "tests/sdk/build", "go").strip(), "lib": "/lib", "lib64": "/lib64"}
    registered = '{ read -r opened && read -r done && case "$done" in *true*) ;; *) false ;; esac; } </dev/shm/answers'
    container = {
        "name": "app",
        "image": BUSYBOX_IMAGE,
        "command": ["sh", "-c", PROVIDER.replace("$(", "$$(")],
        "env": [
            {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "SERVERS", "value": cluster.service().address},
            {"name": "SERVICE", "value": service.name},
        ],
        "envFrom": [{"secretRef": {"name": f"{cluster.name}-client"}}],
        "volumeMounts": [{"name": name, "mountPath": f"/{name}", "readOnly": True} for name in paths],
        "readinessProbe": {"exec": {"command": ["sh", "-c", registered]}, "periodSeconds": 1, "timeoutSeconds": 20},
        "lifecycle": {"preStop": {"sleep": {"seconds": 8}}},
    }
    volumes = [{"name": name, "hostPath": {"path": path}} for name, path in paths.items()]
    labels = {"app": "provider"}
    pod = {"terminationGracePeriodSeconds": 11, "containers": [container], "volumes": volumes}
    spec = {
        "replicas": 2,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "provider"}, "spec": spec}


def test_a_provider_rolls_out_under_constant_calls_and_none_fails(cluster, start_sdk):
    namespace, service = cluster.namespace, Service()
    namespace.apply(provider_deployment(cluster, service))
    namespace("rollout", "status", "deployment/provider", "--timeout=180s")
    old = {pod["status"]["podIP"] for pod in namespace.items("pods", "app=provider")}
    subnet = min(old).rpartition(".")[0]
    consumer = start_sdk(JAVA_3).client([cluster.service()])
    consumer.subscribe(service.name)
    eventually(lambda: len(consumer.instances(service.name)) == 2)
    done = threading.Event()

    def keep_calling():
        calls = Counter()
        while not done.is_set():
            ports = consumer.instances(service.name)
            assert ports, "the consumer was left with no provider"
            for port in ports:
                ip = f"{subnet}.{port - 20000}"
                assert Http(f"{ip}:{port}", context="").ok("GET", "/") == "ok\n"
                calls[ip] += 1
            time.sleep(0.02)
        return calls

    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(keep_calling)
        try:
            namespace("rollout", "restart", "deployment/provider")
            new = eventually(
                lambda: namespace.items("pods", "app=provider"),
                lambda pods: [is_ready(pod) and pod["status"]["podIP"] not in old for pod in pods] == [True] * 2,
                180,
            )
        finally:
            done.set()
    assert set(calling.result()) == old | {pod["status"]["podIP"] for pod in new}
