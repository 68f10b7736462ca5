"""Dubbo with Knacos as its config centre, its registry and its metadata centre."""

import json

import pytest

from harness import Config, Service, eventually
from harness.members import free_port
from process.config_helpers import CONFIGS, publish, read
from sdk.driver import DUBBO, SdkError
from sdk.fixtures import CLIENT_LOGIN

MOCK_RULE = """
configVersion: v3.0
scope: service
key: Greeter
enabled: true
configs:
  - side: consumer
    parameters: {mock: "force:return mocked"}
"""


def settings(member, discovery):
    """Keeps the three roles apart, since Dubbo would otherwise use the registry for all of them."""
    address = "nacos://{}?username={username}&password={password}".format(member.address, **CLIENT_LOGIN)
    return f"""
        dubbo.registry.address={address}
        dubbo.registry.use-as-config-center=false
        dubbo.registry.use-as-metadata-center=false
        dubbo.metadata-report.address={address}
        dubbo.application.metadata-type=remote
        dubbo.application.service-discovery.migration={discovery}
        dubbo.consumer.timeout=20000
    """


@pytest.mark.parametrize("discovery", ["FORCE_APPLICATION", pytest.param("FORCE_INTERFACE", marks=pytest.mark.long)])
def test_a_consumer_finds_its_provider_and_follows_a_rule(three_with_login, start_sdk, discovery):
    """By application, it needs the provider's instance, mapping and metadata. By interface, only an instance."""
    first, second, third = three_with_login
    for application, member in (("greeter", first), ("front", second)):
        publish(third, Config("dubbo.properties", application), settings(member, discovery))
    providing, port = start_sdk(DUBBO, login=CLIENT_LOGIN), free_port("127.0.0.1")
    providing.client([first]).call("provide", application="greeter", port=port)

    watcher = third.connect()
    for service in (Service("greeter"), Service("providers:Greeter::")):
        service.wait_listed(watcher, [port])
    eventually(lambda: read(third, Config("Greeter", "mapping")) == "greeter")
    definition = eventually(lambda: read(third, Config("Greeter:::provider:greeter", "dubbo")))
    assert [method["name"] for method in json.loads(definition)["methods"]] == ["greet"]

    consumer = start_sdk(DUBBO, login=CLIENT_LOGIN).client([second])
    consumer.call("consume", application="front")

    def wait_greeting(expected):
        eventually(lambda: consumer.call("greet", name="订单"), expected.__eq__, timeout=120, tolerate=(SdkError,))

    wait_greeting("Hello, 订单")
    rule = Config("Greeter::.configurators", "dubbo")
    publish(third, rule, MOCK_RULE)
    wait_greeting("mocked")
    third.http.ok("DELETE", CONFIGS, **rule.key)
    wait_greeting("Hello, 订单")

    providing.kill()
    Service("greeter").wait_listed(watcher, [])
