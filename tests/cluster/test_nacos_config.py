"""NacosConfig: configs that are declared in Kubernetes."""

import pytest

from cluster.day_two import change, timed, wait_reason
from harness import eventually, fresh, md5
from sdk.driver import JAVA_3

TEXT = "# 配置 & more\r\nrate=100%+1\n\n"


def declare(namespace, name, **spec):
    resource = {"apiVersion": "knacos.io/v1alpha1", "kind": "NacosConfig", "metadata": {"name": name}}
    namespace.apply(resource | {"spec": {"cluster": "demo", "dataId": name} | spec})


def read(cluster, data_id):
    return cluster.members()[-1].http.call("GET", "/v1/cs/configs", dataId=data_id, group="DEFAULT_GROUP")


def write(cluster, data_id, content):
    return cluster.members()[-1].http.call(
        "POST", "/v1/cs/configs", dataId=data_id, group="DEFAULT_GROUP", content=content
    )


def wait_content(cluster, data_id, content):
    eventually(lambda: read(cluster, data_id), (200, content).__eq__)


def test_an_edit_reaches_a_listener_and_the_status_shows_the_md5(cluster, start_sdk):
    namespace, name = cluster.namespace, fresh("orders")
    listener = start_sdk(JAVA_3).client([cluster.service()])
    listener.listen(name)
    declare(namespace, name, content="first")
    listener.wait_told(name, "first")
    declare(namespace, name, content=TEXT)
    with timed("an inline edit reaching a listener"):
        listener.wait_told(name, TEXT)
    assert namespace.wait_ready("nacosconfig", name)["status"]["md5"] == md5(TEXT)

    declare(namespace, name, contentFrom={"configMapKeyRef": {"name": name, "key": "app"}})
    wait_reason(namespace, f"nacosconfig/{name}", "Ready", "NoContent", "no ConfigMap")
    namespace("create", "configmap", name, "--from-literal=other=x")
    wait_reason(namespace, f"nacosconfig/{name}", "Ready", "NoContent", "no key app")
    assert read(cluster, name) == (200, TEXT)
    for content in ("from a map", "edited"):
        namespace.patch("configmap", name, {"data": {"app": content}})
        with timed("a ConfigMap edit reaching a listener"):
            listener.wait_told(name, content)


def test_a_declared_key_is_read_only_and_deletion_follows_the_policy(cluster):
    namespace, deleted, retained = cluster.namespace, fresh("deleted"), fresh("retained")
    assert write(cluster, deleted, "there before") == (200, "true")
    declare(namespace, deleted, content="declared")
    declare(namespace, retained, content="declared", deletionPolicy="Retain")
    for name in (deleted, retained):
        wait_content(cluster, name, "declared")
        status, text = write(cluster, name, "by hand")
        assert status >= 400
        assert f"NacosConfig {namespace.name}/{name}" in text

    namespace("delete", "nacosconfig", deleted, retained)
    eventually(lambda: read(cluster, deleted)[0] == 404)
    assert read(cluster, retained) == (200, "declared")
    eventually(lambda: write(cluster, retained, "by hand"), (200, "true").__eq__)


def test_the_second_to_declare_a_key_reports_the_conflict_and_inherits_it(cluster):
    namespace, first, second, third = cluster.namespace, fresh("first"), fresh("second"), fresh("third")
    declare(namespace, first, content="one")
    namespace.wait_ready("nacosconfig", first)
    for name in (second, third):
        declare(namespace, name, dataId=first, content=name)
        wait_reason(namespace, f"nacosconfig/{name}", "Ready", "Conflict", first)
    namespace("delete", "nacosconfig", third)
    assert read(cluster, first) == (200, "one")
    namespace("delete", "nacosconfig", first)
    wait_content(cluster, first, second)


def test_a_bad_declaration_is_refused_with_its_cause_and_can_be_deleted(cluster):
    namespace, name = cluster.namespace, fresh("bad")
    with pytest.raises(AssertionError, match="exactly one of content and contentFrom"):
        declare(namespace, name)
    declare(namespace, name, dataId="with space", content="x")
    wait_reason(namespace, f"nacosconfig/{name}", "Ready", "Refused", "dataId")
    with pytest.raises(AssertionError, match="cannot be changed"):
        declare(namespace, name, content="x")
    namespace("delete", "nacosconfig", name, "--timeout=60s")


def test_configs_wait_for_their_cluster_and_one_deleted_without_it_turns_writable(namespace, start_cluster):
    for name in ("stays", "goes"):
        declare(namespace, name, content="declared")
    wait_reason(namespace, "nacosconfig/goes", "Ready", "NoCluster")
    cluster = start_cluster(namespace, {"replicas": 1})
    for name in ("stays", "goes"):
        namespace.wait_ready("nacosconfig", name)

    change(cluster, replicas=0)
    wait_reason(namespace, "nacosconfig/goes", "Ready", "ClusterUnavailable")
    namespace("delete", "nacoscluster", "demo", "--cascade=foreground")
    namespace("delete", "nacosconfig", "goes", "--timeout=60s")
    start_cluster(namespace, {"replicas": 1})
    assert read(cluster, "goes") == (200, "declared")
    eventually(lambda: write(cluster, "goes", "by hand"), (200, "true").__eq__)
    assert write(cluster, "stays", "by hand")[0] >= 400
