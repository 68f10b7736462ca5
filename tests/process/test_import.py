"""`knacos-registry import`, with a Knacos in the part of Nacos."""

import pytest

from harness import ADMIN_PASSWORD, Config, run_program
from harness.members import free_port
from harness.mysql import Database
from process.config_helpers import CONFIGS, history, publish, read
from process.nacos_tables import nacos_tables
from process.stored_sample import SAMPLE, SAMPLE_CONTENT, write_sample

PASSWORDS = {"KNACOS_FROM_PASSWORD": ADMIN_PASSWORD, "KNACOS_TO_PASSWORD": ADMIN_PASSWORD}


def run_import(source, target, *flags, env=None):
    return run_program("knacos-registry", "import", "--from", source, "--to", target, *flags, env=env)


@pytest.mark.parametrize("api", ["v1", "auto"])
def test_a_dry_run_a_copy_and_a_repeat(start_members, api):
    source, target = start_members(auth="on")[0], start_members(auth="on")[0]
    write_sample(source)
    many = [Config(f"page-{n}") for n in range(101)]
    for config in many:
        publish(source, config, f"a+b&c=%20 {config.data_id}")
    disabled = {"ip": "127.0.0.3", "port": 2, "ephemeral": "false", "enabled": "false", "metadata": {"区": "a,b=c"}}
    source.http.ok("POST", "/v1/ns/instance", serviceName="db", **disabled)
    source.http.ok("POST", "/v1/ns/instance", serviceName="web", ip="127.0.0.4", port=3)
    assert target.http.token  # Its administrator has been set up.

    def imports(*flags):
        done = run_import(f"{source.http.base}/#/login", target, "--from-api", api, *flags, env=PASSWORDS)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    planned = imports("--dry-run")
    assert "create config dev/SHOP/orders.yaml" in planned and "Dry run: 107 to create" in planned
    assert f"its {'v1' if api == 'v1' else 'v3'} API" in planned
    assert read(target, SAMPLE) is None

    assert "107 of the source's 107 items are the same" in imports()
    detail = target.http.json("GET", CONFIGS, show="all", **SAMPLE.key)
    described = [detail[name] for name in ("content", "type", "appName", "desc", "configTags")]
    assert described == [SAMPLE_CONTENT, "yaml", "shop", "订单", "blue,red"]
    assert [config for config in many if read(target, config) != read(source, config)] == []
    assert (
        target.http.json("GET", "/v1/console/namespaces", show="all", namespaceId="dev")["namespaceShowName"] == "开发"
    )
    for path in ("/v1/ns/catalog/instances", "/v1/ns/service"):
        assert target.http.json("GET", path, serviceName="db") == source.http.json("GET", path, serviceName="db")
    assert target.http.json("GET", "/v1/ns/service/list")["doms"] == ["db"]

    assert "Created 0, replaced 0, found 107 the same" in imports()
    assert history(target, SAMPLE) == [("I", SAMPLE_CONTENT)]


def test_what_differs_in_the_target_is_kept_unless_overwritten(start_members):
    source, target = start_members()[0], start_members()[0]
    both, only_here, unlisted = Config(), Config(), Config(tenant="unlisted")
    for member, name in (source, "theirs"), (target, "ours"):
        publish(member, both, name)
        member.http.ok("POST", "/v1/console/namespaces", customNamespaceId="dev", namespaceName=name)
    publish(target, only_here, "ours")
    publish(source, unlisted, "theirs")

    done = run_import(source, target)
    assert done.returncode == 1 and f"{both.data_id} differs in content" in done.stdout and "--overwrite" in done.stdout
    assert read(target, both) == "ours"
    assert run_import(source, target, "--overwrite").returncode == 0
    assert [read(target, config) for config in (both, only_here, unlisted)] == ["theirs", "ours", None]
    assert run_import(source, target, "--namespaces", "unlisted").returncode == 0
    assert read(target, unlisted) == "theirs"
    assert "no namespace with the id mistyped" in run_import(source, target, "--namespaces", "mistyped").stderr


def test_an_item_that_the_target_refuses_is_named_and_the_rest_are_copied(start_members, mysql_server):
    source, target = start_members()[0], start_members(env=Database(mysql_server, nacos_tables("2.5")).env)[0]
    publish(source, Config("a"), "🚀")
    publish(source, Config("b"), "plain")
    done = run_import(source, target)
    assert done.returncode == 1 and "cannot copy config public/DEFAULT_GROUP/a" in done.stdout
    assert "1 of the source's 2 items" in done.stdout and read(target, Config("b")) == "plain"


def test_a_mistake_in_an_address_or_a_login_is_named(start_members):
    guarded, plain = start_members(auth="on")[0], start_members()[0]
    for source, env, cause in (
        (guarded, {}, "KNACOS_FROM_PASSWORD"),
        (guarded, {"KNACOS_FROM_PASSWORD": "hunter2"}, "--from-user"),
        (f"http://nacos:hunter2@{guarded}", {}, "may hold no login"),
        (f"{plain}/mistyped", {}, "404"),
        (f"127.0.0.1:{free_port('127.0.0.1')}", {}, "cannot reach"),
        (plain, {}, "are both"),
        ("", {}, "--from needs"),
    ):
        done = run_import(source, plain, env=env)
        assert done.returncode == 1 and cause in done.stderr and "hunter2" not in done.stderr, done.stderr
