"""The SDKs that speak HTTP v1 are told of changes by UDP."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import Endpoint, Service, eventually, instance, succeeded
from harness.members import free_port
from sdk.driver import JAVA_1


@contextmanager
def relay_to(member):
    """A way to the member's HTTP port that ends, with its connections, when the block does."""
    relay = Endpoint("127.0.0.1", free_port("127.0.0.1"))
    command = ["socat", f"TCP-LISTEN:{relay.port},bind={relay.host},fork", f"TCP:{member.address}"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            eventually(lambda: relay.http.ok("GET", "/v1/console/health/readiness"), tolerate=(OSError,))
            yield relay
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("sdk", [JAVA_1, "node"])
def test_changes_reach_a_subscriber_that_can_no_longer_poll(start_members, start_sdk, sdk):
    members, service = start_members(3), Service()
    provider = members[0].connect()
    succeeded(service.register(provider, instance(1)), "InstanceResponse")
    service.wait_listed(members[2].connect(), [1])
    with relay_to(members[2]) as relay:
        consumer = start_sdk(sdk).client([relay])
        consumer.subscribe(service.name)
        consumer.wait_told(service.name, [1])

    for count in (2, 200, 3):  # The list of 200 must be compressed to fit a datagram.
        expected = list(range(1, count + 1))
        succeeded(service.batch(provider, *map(instance, expected)), "BatchInstanceResponse")
        consumer.wait_told(service.name, expected)
