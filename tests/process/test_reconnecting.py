"""Having lost its member, the Java SDK may reconnect twice, and register on the connection that it then abandons."""

from harness import Service, instance, succeeded


def test_an_abandoned_new_connection_leaves_the_lingering_instance_listed(start_members):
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
