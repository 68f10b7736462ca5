"""The life of a connection, and the forms that errors take."""

import time

import pytest

from harness import GRACE, failed, instance, ports, succeeded


def test_server_check_needs_no_setup_and_names_the_connection(connect):
    first, second = connect(setup=False), connect(setup=False)
    replies = [succeeded(c.request("ServerCheckRequest"), "ServerCheckResponse") for c in (first, first, second)]
    ids = [reply["connectionId"] for reply in replies]
    assert ids[0] and isinstance(ids[0], str)
    assert ids[0] == ids[1] != ids[2]
    assert replies[0]["supportAbilityNegotiation"] is True


def test_health_check_succeeds_after_setup(client):
    succeeded(client.request("HealthCheckRequest", {"module": "internal"}), "HealthCheckResponse")


def test_requests_without_setup_get_301_until_setup_comes(connect, client, service):
    stranger = connect(setup=False)  # `client` is set up, but on another socket.
    failed(stranger.request("HealthCheckRequest"), "ErrorResponse", 301)
    failed(service.register(stranger, instance(1)), "ErrorResponse", 301)
    stranger.setup()
    stranger.wait_registered()
    assert ports(service.query(stranger)) == []


def test_an_empty_ability_table_gets_setup_ack_first_and_requests_then_work(connect):
    java = connect(setup=False)
    java.request("ServerCheckRequest")
    java.setup(abilities={})
    ack = java.next_push()
    assert ack.type == "SetupAckRequest"
    assert ack["abilityTable"]["supportPersistentInstanceByGrpc"] is True
    succeeded(java.request("HealthCheckRequest"), "HealthCheckResponse")


@pytest.mark.v3
def test_setup_ack_advertises_fuzzy_watch_and_lock(connect):
    abilities = connect(abilities={"fuzzyWatch": True, "lock": True}).next_push("SetupAckRequest")["abilityTable"]
    assert abilities["fuzzyWatch"] is True and abilities["lock"] is True


def test_no_setup_ack_without_an_ability_table(connect):
    """The C# SDK stops reading the stream if it gets one."""
    clients = [connect(), connect(abilityTable=None), connect(clientAbilities={})]
    connect(abilities={}).next_push("SetupAckRequest")
    time.sleep(GRACE)
    assert [c.received for c in clients] == [[], [], []]


def test_an_unknown_request_type_gets_302(client):
    failed(client.request("NoSuchRequest"), "ErrorResponse", 302)
    succeeded(client.request("HealthCheckRequest"), "HealthCheckResponse")


def test_a_body_that_is_not_json_gets_502(client):
    failed(client.request("ConfigQueryRequest", b'{"dataId": '), "ErrorResponse", 502)
    succeeded(client.request("HealthCheckRequest"), "HealthCheckResponse")


def test_bad_parameters_get_400_in_the_normal_response_type(client, service, config):
    failed(service.register(client, instance(65536)), "InstanceResponse", 400)
    failed(config.request(client, "ConfigQueryRequest", dataId="a b"), "ConfigQueryResponse", 400)


def test_an_unknown_instance_operation_gets_400(client, service):
    failed(service.request(client, "InstanceRequest", type="renameInstance", instance=instance(1)), code=400)


def test_stray_stream_messages_do_not_end_the_connection(client, other, service):
    client.send("NotifySubscriberResponse", {"requestId": "987654321987", "resultCode": 200})
    client.send("NoSuchResponse")
    client.send("NotifySubscriberResponse", b"not json")
    service.subscribe(client)
    service.register(other, instance(1))
    service.wait_pushed(client, [1])


@pytest.mark.slow
def test_health_checks_alone_keep_an_instance_alive(client, connect, service):
    service.register(client, instance(1))
    for _ in range(8):  # At the pace of an idle SDK, and for longer than any heartbeat timeout.
        time.sleep(5)
        succeeded(client.request("HealthCheckRequest"), "HealthCheckResponse")
    [host] = service.query(connect())["hosts"]
    assert host["healthy"] is True


@pytest.mark.slow
def test_a_client_that_ignores_probes_is_dropped_with_its_instance(client, connect, service):
    hung = connect(auto_ack=False)
    service.subscribe(client)
    service.register(hung, instance(1))
    service.wait_pushed(client, [1])
    probe = hung.next_push("ClientDetectionRequest", timeout=60)
    assert isinstance(probe["requestId"], str) and isinstance(probe["headers"], dict)
    hung.wait_stream_end(timeout=30)
    service.wait_pushed(client, [], timeout=30)
