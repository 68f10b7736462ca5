"""The habits of real SDKs when they lose their member."""

import pytest

from harness import Service, eventually, instance, succeeded, throughout


def test_an_abandoned_new_connection_leaves_the_lingering_instance_listed(start_members):
    """The Java SDK may reconnect twice, and register on the connection that it then abandons."""
    members, service = start_members(3, flags=["--linger-time", "1h"]), Service()
    succeeded(service.register(members[0].connect(), instance(1)), "InstanceResponse")
    watcher = members[2].connect()
    for member in members:
        service.wait_listed(member.connect(), [1])
    members[0].stop()

    with members[1].connect() as abandoned:
        succeeded(service.batch(abandoned, instance(1), instance(2)), "BatchInstanceResponse")
        service.wait_listed(watcher, [1, 2])
    service.wait_listed(watcher, [1])  # Port 2 had no lingering copy, so it went with the connection.

    succeeded(service.deregister(members[1].connect(), instance(1)), "InstanceResponse")
    service.wait_listed(watcher, [])


@pytest.mark.parametrize(("sdk", "withheld_after_7_s"), [("Java", False), ("Python", True)])
def test_a_cold_start_waits_longer_for_an_sdk_that_is_slow_to_return(start_members, sdk, withheld_after_7_s):
    member, service = start_members(flags=["--cold-start-window", "5s"])[0], Service()
    service.register(member.connect(clientVersion=f"Nacos-{sdk}-Client:v3"), instance(1))
    eventually(lambda: member.metrics().value("knacos_fanout_seconds_count") > 0)  # The store knows.
    member.kill()
    member.start()

    def withheld():
        return member.http.call("GET", "/v1/ns/instance/list", **service.http_key)[0] == 503

    assert withheld()
    if withheld_after_7_s:
        throughout(7, withheld)
    eventually(lambda: not withheld(), timeout=30 if withheld_after_7_s else 15)
