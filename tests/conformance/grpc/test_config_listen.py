"""Listening to configs, and the pushes that follow."""

import pytest

from harness import CONFIG_PUSH, GRACE, Config, fresh, listen, md5


def test_listen_reports_exactly_the_keys_whose_md5_differs(client):
    current, stale, unseen, missing, deleted = (Config(tenant=fresh("ns")) for _ in range(5))
    for config in (current, stale, unseen):
        config.store(client, "x")
    changed = listen(client, {current: md5("x"), stale: md5("old"), unseen: "", missing: "", deleted: md5("x")})
    assert len(changed) == 3 and all(config.key in changed for config in (stale, unseen, deleted))


def test_creation_change_and_removal_are_each_pushed_once_readable(client, other):
    config = Config(group=fresh("group"), tenant=fresh("ns"))
    held = ""
    for content in ("one", "two"):
        assert config.listen(client, held) == []
        config.publish(other, content)
        assert config.wait_pushed(client)["tenant"] == config.tenant
        assert config.query(client)["content"] == content
        held = md5(content)
    assert config.listen(client, held) == []
    config.remove(other)
    config.wait_pushed(client)
    assert config.query(client)["errorCode"] == 300
    assert config.listen(client, "") == []


def test_a_change_reaches_every_listener_of_the_key_and_no_other(connect, client, config):
    listeners = [client, connect(), connect()]
    for listener in listeners:
        config.listen(listener)
    bystander = connect()
    listen(bystander, {Config(config.data_id, group="OTHER"): "", Config(config.data_id, tenant=fresh("ns")): ""})
    config.publish(client, "x")
    for listener in listeners:
        config.wait_pushed(listener)
    assert bystander.drain(CONFIG_PUSH, wait=GRACE) == []


def test_a_later_listen_adds_to_the_earlier_ones(client, other):
    configs = [Config(), Config()]
    for config in configs:
        config.listen(client)
    for config in configs:
        config.publish(other, "x")
        config.wait_pushed(client)


def test_listen_false_ends_the_pushes_for_that_key_alone(client, other):
    dropped, kept = Config(), Config()
    listen(client, {dropped: "", kept: ""})
    dropped.listen(client, on=False)
    dropped.store(other, "x")
    kept.store(other, "x")
    kept.wait_pushed(client)
    client.drain(wait=GRACE)
    assert dropped.data_id not in [push["dataId"] for push in client.received if push.type == CONFIG_PUSH]


@pytest.mark.parametrize("tenant", ["", pytest.param("public", marks=pytest.mark.v3)], ids=["empty", "public"])
def test_the_default_tenant_is_echoed_as_the_listener_spelled_it(client, other, tenant):
    """An SDK finds its cache entry by the string that it sent."""
    config = Config(tenant=tenant)
    respelled = Config(config.data_id, tenant="" if tenant else "public")
    config.listen(client)
    respelled.publish(other, "x")
    assert config.wait_pushed(client).body.get("tenant", "") == tenant
    assert config.listen(client, "") == [config.key]
    assert config.listen(client, md5("x")) == []


@pytest.mark.slow
def test_a_push_is_repeated_until_it_is_acked_under_any_response_type(connect, client, config):
    listener = connect(auto_ack=False)
    config.listen(listener)
    config.publish(client, "x")
    config.wait_pushed(listener)
    again = config.wait_pushed(listener, timeout=30)
    listener.ack(again, type="NotifySubscriberResponse", success=False)  # As the Go SDK does.
    assert listener.drain(CONFIG_PUSH, wait=9) == []
