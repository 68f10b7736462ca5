"""A little of every kind of durable data, for the tests of backups and stored formats."""

from harness import ROOT, Config, Endpoint
from process.config_helpers import CONFIGS, history, publish, read

FIXTURES = ROOT / "tests/fixtures"
SAMPLE = Config("orders.yaml", "SHOP", "dev")
SAMPLE_CONTENT = "timeout: 5s\r\n名: 🚀\r\n"


def write_sample(member: Endpoint) -> None:
    """The format 1 files in tests/fixtures hold what this wrote, and must never be made again."""
    http = member.http
    http.ok("POST", "/v1/console/namespaces", customNamespaceId="dev", namespaceName="开发")
    publish(member, SAMPLE, "timeout: 3s\n")
    publish(member, SAMPLE, SAMPLE_CONTENT, type="yaml", appName="shop", desc="订单", config_tags="red,blue")
    publish(member, SAMPLE, "beta", betaIps="10.0.0.1")
    publish(member, SAMPLE, "tagged", tag="blue")
    publish(member, Config("deleted"), "last words")
    http.ok("DELETE", CONFIGS, **Config("deleted").key)
    http.ok("POST", "/v1/auth/users", username="ann", password="password-of-ann")
    http.ok("POST", "/v1/auth/roles", role="readers", username="ann")
    http.ok("POST", "/v1/auth/permissions", role="readers", resource="dev:*:*", action="r")
    http.ok("POST", "/v1/ns/service", serviceName="db")
    unprobed = {"healthChecker": {"type": "NONE"}, "checkPort": 1, "useInstancePort4Check": "true"}
    http.ok("PUT", "/v1/ns/cluster", serviceName="db", clusterName="DEFAULT", **unprobed)
    http.ok("POST", "/v1/ns/instance", serviceName="db", ip="127.0.0.2", port=1, ephemeral="false", weight=3)


def check_sample(member: Endpoint) -> None:
    http = member.http
    detail = http.json("GET", CONFIGS, show="all", **SAMPLE.key)
    described = [detail[name] for name in ("content", "type", "appName", "desc", "configTags")]
    assert described == [SAMPLE_CONTENT, "yaml", "shop", "订单", "red,blue"]
    with member.connect(client_ip="10.0.0.1") as chosen:
        assert SAMPLE.query(chosen).body.get("content") == "beta"
    assert http.ok("GET", CONFIGS, **SAMPLE.key, tag="blue") == "tagged"
    assert history(member, SAMPLE) == [("I", "tagged"), ("I", "beta"), ("U", "timeout: 3s\n"), ("I", "timeout: 3s\n")]
    assert read(member, Config("deleted")) is None
    assert history(member, Config("deleted")) == [("D", "last words"), ("I", "last words")]
    assert http.json("GET", "/v1/console/namespaces", show="all", namespaceId="dev")["namespaceShowName"] == "开发"
    ann = member.anonymous.as_user("ann", "password-of-ann")
    assert ann.ok("GET", CONFIGS, **SAMPLE.key) == SAMPLE_CONTENT
    assert ann.call("DELETE", CONFIGS, **SAMPLE.key)[0] == 403
    [host] = http.json("GET", "/v1/ns/instance/list", serviceName="db")["hosts"]
    assert (host["port"], host["weight"], host["ephemeral"]) == (1, 3, False)
