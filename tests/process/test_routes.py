"""docs/compatibility.md says what the route table says, and the routes that no conformance case covers work."""

import re

import pytest

from harness import ROOT, Config, eventually, failed, run_program
from process.config_helpers import database, publish, read

PAGE = (ROOT / "docs/compatibility.md").read_text()
METHODS = "GET|POST|PUT|PATCH|DELETE"


def expand(text):
    """As a shell expands braces."""
    if not (braces := re.search(r"\{([^{}]*)\}", text)):
        return [text]
    return [full for part in braces[1].split(",") for full in expand(text.replace(braces[0], part, 1))]


def listed(*titles):
    """The routes, as `METHOD path`, and the messages under these headings. A row may start with its routes' base."""
    routes, messages = set(), set()
    for title in titles:
        section = PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]
        messages |= {name for span in re.findall(r"`([\w{},]+Request)`", section) for name in expand(span)}
        for line in section.splitlines():
            base = row[1] if (row := re.match(r"\| `(/[^`]*)` \|", line)) else ""
            for methods, tail in re.findall(rf"`((?:(?:{METHODS}) ?)+)([^`]*)`", line):
                routes |= {f"{method} {path}" for method in methods.split() for path in expand(base + tail)}
    return routes, messages


def test_the_page_lists_every_route_and_message_that_is_served_and_no_other(tmp_path):
    table = [line.split() for line in run_program("knacos-registry", "--list-routes", cwd=tmp_path).stdout.splitlines()]
    routes = {f"{r[1]} {r[2] or '/'}{'' if r[3] == '-' else '?' + r[3]}" for r in table if r[0] == "http"}
    listed_routes, listed_messages = listed("Served", "Served differently", "Added")
    assert {"not on the page": routes - listed_routes, "not served": listed_routes - routes} == {
        "not on the page": set(),
        "not served": set(),
    }
    assert listed_messages == {row[1] for row in table if row[0] == "grpc"}


def test_what_the_page_calls_absent_is_refused_by_name(start_members):
    member, (routes, messages) = start_members()[0], listed("Absent")
    assert len(routes) > 20 and messages
    for method, path in (route.replace("*", "x").split() for route in routes):
        status, text = member.http.call(method, path)
        assert status == 501 and f"{method}:/nacos{path}" in text, (method, path)
    client = member.connect()
    for message in messages:
        assert message in failed(client.request(message), "ErrorResponse", 302)["message"]


def test_connections_are_counted_on_every_member_and_evened_out(start_members):
    members = start_members(2)
    eventually(lambda: all(member.metrics()["knacos_members_healthy"] == 2 for member in members))
    servers = members[0].http.json("GET", "/v1/ns/operator/servers")["servers"]
    assert {(s["ip"], s["servePort"], s["alive"]) for s in servers} == {(m.host, m.port, True) for m in members}

    clients = [members[1].connect() for _ in range(4)]
    load = members[0].http.json("GET", "/v3/admin/core/loader/cluster")["data"]
    assert {d["address"]: d["sdkConCount"] for d in load["detail"]} == {members[0].address: 0, members[1].address: 4}
    assert [load[field] for field in ("completed", "total", "avg", "min", "max")] == [True, 4, 2, 0, 4]

    path = "/v3/admin/core/loader/smartReloadCluster"
    assert members[0].http.call("POST", path, loaderFactor="nan")[0] == 400
    members[0].http.ok("POST", path, loaderFactor="0.5f")
    eventually(lambda: members[0].http.json("GET", "/v2/core/loader/cluster")["data"]["total"] == 3)
    assert sum(any(push.type == "ConnectResetRequest" for push in client.received) for client in clients) == 1


@pytest.mark.parametrize(("path", "part"), [("/v3/admin/core/ops/log", "json"), ("/v3/admin/cs/ops/log", "form")])
def test_the_log_level_is_set_by_json_or_by_a_form(start_members, path, part):
    member = start_members()[0]
    assert member.http.send("PUT", path, **{part: {"logName": "core"}})["status"] == 400
    assert member.http.send("PUT", path, **{part: {"logName": "core", "logLevel": "ERROR"}})["status"] == 200
    publish(member, config := Config(), "audited at level info")
    assert "action=log_level" in member.log and config.data_id not in member.log


def test_a_member_can_be_told_to_compare_its_cache_with_the_store(start_members):
    members, config = start_members(), Config("a")
    publish(members[0], config, "before")
    publish(members[0], Config("b"), "after")
    with database(members) as store:  # By hand, and with a version that the change feed has already passed.
        store.execute(
            "UPDATE records SET version = -1, value = (SELECT value FROM records WHERE name LIKE '%/b') "
            "WHERE name LIKE '%/a'"
        )
    members[0].http.ok("POST", "/v3/admin/cs/ops/localCache")
    eventually(lambda: read(members[0], config) == "after")
