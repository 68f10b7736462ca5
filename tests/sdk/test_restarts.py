"""No consumer ever holds a list that lacks a live provider, whatever happens to the members."""

import pytest

from harness import eventually, fresh, ports, throughout
from sdk.driver import JAVA_3, SDKS

PROVIDERS = list(range(8001, 8021))
CONSUMERS = 6
PYTHON_LINGER_TIME = 40  # That SDK registers again only on a 30 s timer, which the defaults do not wait for.


class Application:
    """20 providers and 6 consumers of one service, each a client of its own that knows every member."""

    def __init__(self, driver, members, linger_time=20):
        self.driver, self.members, self.service = driver, members, fresh("orders")
        self.linger_time = linger_time
        self.live = list(PROVIDERS)
        for port in PROVIDERS:
            driver.client(members).register(self.service, port)
        self.wait_listed()
        self.consumers = [driver.client(members) for _ in range(CONSUMERS)]
        for consumer in self.consumers:
            consumer.subscribe(self.service)
            consumer.wait_told(self.service, PROVIDERS)

    def wait_listed(self, members=None):
        for member in members or self.members:
            eventually(
                lambda member=member: ports(member.http.json("GET", "/v1/ns/instance/list", serviceName=self.service)),
                lambda listed: listed == self.live,
                timeout=150,
                tolerate=(AssertionError,),
            )

    def check(self, members=None):
        """Adds a provider and waits until every consumer knows of it, which shows that their lists are not frozen."""
        self.live.append(self.live[-1] + 1)
        self.driver.client(members or self.members).register(self.service, self.live[-1])
        try:
            for consumer in self.consumers:
                consumer.wait_told(self.service, self.live, timeout=150)
                # An SDK that several members push to by UDP can take their lists out of order, for a moment.
                eventually(lambda consumer=consumer: consumer.instances(self.service), self.live.__eq__)
        finally:
            lacking = [sorted(set(PROVIDERS) - set(held)) for c in self.consumers for held in c.told(self.service)]
            assert not any(lacking), "a consumer was given a list without these live providers"
        self.wait_listed(members)

    def outlast_lingering(self, members=None):
        """Shows that the providers are listed because they came back, and not because their old entries linger."""
        throughout(self.linger_time + 6, lambda: self.consumers[0].instances(self.service), self.live.__eq__)
        self.check(members)


@pytest.fixture
def start_application(start_members, start_sdk):
    def start(sdk, *flags):
        if sdk != "python":
            return Application(start_sdk(sdk), start_members(3, flags=flags))
        members = start_members(3, flags=[*flags, "--linger-time", f"{PYTHON_LINGER_TIME}s"])
        return Application(start_sdk(sdk), members, PYTHON_LINGER_TIME)

    return start


with_each_sdk = pytest.mark.parametrize(
    "sdk", [JAVA_3, *(pytest.param(sdk, marks=pytest.mark.long) for sdk in SDKS if sdk != JAVA_3)]
)


@with_each_sdk
def test_rolling_the_members_loses_no_provider(start_application, sdk):
    application = start_application(sdk)
    for member in application.members:
        member.restart()
    application.check()
    application.outlast_lingering()


@with_each_sdk
def test_killing_a_member_loses_no_provider(start_application, sdk):
    application = start_application(sdk)
    *survivors, busiest = sorted(application.members, key=lambda member: member.metrics()["knacos_connections"])
    busiest.kill()
    application.check(survivors)
    application.outlast_lingering(survivors)
    busiest.start()
    application.check()


# Whether 26 clients are back within the default window depends on how busy the machine is.
@pytest.mark.parametrize(
    "flags", [["--cold-start-window", "18s"], pytest.param([], marks=pytest.mark.long)], ids=["patient", "default"]
)
@pytest.mark.parametrize("sdk", SDKS)
def test_restarting_every_member_at_once_loses_no_provider(start_application, sdk, flags):
    application = start_application(sdk, *flags)
    members = application.members
    members.kill()
    members.start()
    assert members[0].http.call("GET", "/v1/ns/instance/list", serviceName=application.service)[0] == 503
    application.check()
