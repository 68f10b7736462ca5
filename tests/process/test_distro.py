"""Distro between real processes. The simulation covers partitions, loss and the exact deadlines."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import NAMING_PUSH, NO_BEATS_NEEDED, Service, eventually, instance, ports, succeeded, throughout


def listed(member, service):
    return ports(member.http.json("GET", "/v1/ns/instance/list", **service.http_key))


def register_by_http(member, service, port, ip="10.0.0.1", path="/v1/ns/instance"):
    member.http.ok("POST", path, **service.http_key, ip=ip, port=port, metadata=NO_BEATS_NEEDED)


def instance_count(member):
    return member.http.json("GET", "/v1/ns/operator/metrics", onlyStatus="false")["instanceCount"]


def wait_everywhere(members, service, expected):
    for member in members:
        eventually(lambda member=member: listed(member, service), lambda found: found == expected)


def start_three(start_members, **arguments):
    members = start_members(3, **arguments)
    for member in members:
        eventually(lambda member=member: member.metrics()["knacos_members_healthy"] == 3)
    return members


def owner_of(members, tag):
    value = 0
    for character in tag:
        value = (31 * value + ord(character)) % 2**32
    signed = value - 2**32 if value >= 2**31 else value
    return sorted(members, key=lambda member: member.address)[abs(signed) % len(members)]


@pytest.mark.parametrize("path", ["/v1/ns/instance", "/v2/ns/instance", "/v3/client/ns/instance"])
def test_an_http_write_goes_to_its_owner_and_is_readable_where_it_was_sent(start_members, path):
    members, service = start_three(start_members), Service()
    for port in range(1, 13):
        register_by_http(members[0], service, port, path=path)
        assert port in listed(members[0], service)
    foreign = sum(owner_of(members, f"10.0.0.1:{port}") is not members[0] for port in range(1, 13))
    assert 0 < foreign == members[0].metrics()["knacos_distro_forwards_total"]
    wait_everywhere(members, service, list(range(1, 13)))
    assert [members[n].metrics()["knacos_distro_forwards_total"] for n in (1, 2)] == [0, 0]


@pytest.mark.parametrize("fault", ["kill", "pause"])
def test_no_http_write_is_refused_while_its_owner_is_away(start_members, fault):
    members, service = start_three(start_members), Service()
    getattr(members[2], fault)()

    def register(port):
        register_by_http(members[port % 2], service, port)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(register, range(30)))
    wait_everywhere([members[0], members[1]], service, list(range(30)))


def test_a_write_that_a_paused_owner_reads_late_does_not_undo_a_deregistration(start_members):
    members, service = start_three(start_members), Service()
    port = next(port for port in range(100) if owner_of(members, f"10.0.0.1:{port}") is members[2])
    members[2].pause()
    register_by_http(members[0], service, port)
    eventually(lambda: members[0].metrics()["knacos_members_healthy"] == 2)
    members[0].http.ok("DELETE", "/v1/ns/instance", **service.http_key, ip="10.0.0.1", port=port)
    members[2].resume()
    eventually(lambda: members[0].metrics()["knacos_members_healthy"] == 3)
    throughout(2, lambda: listed(members[0], service), lambda found: found == [])
    wait_everywhere(members, service, [])


def test_when_a_member_dies_its_dead_clients_go_and_those_that_reconnect_decide_for_themselves(start_members):
    members, service = start_three(start_members), Service()
    dead, staying, leaving = 1, 2, 3
    for port in (dead, staying, leaving):
        service.register(members[0].connect(), instance(port))
    watcher = members[2].connect()
    service.subscribe(watcher)
    wait_everywhere(members, service, [dead, staying, leaving])
    service.wait_pushed(watcher, [dead, staying, leaving])
    pushed_before = len(watcher.received)

    members[0].kill()
    service.register(members[1].connect(), instance(staying))
    service.deregister(members[1].connect(), instance(leaving))
    service.wait_pushed(watcher, [dead, staying])  # Which shows that it did not wait for the dead one's time.
    service.wait_pushed(watcher, [staying], timeout=90)
    pushes = [push for push in watcher.received[pushed_before:] if push.type == NAMING_PUSH]
    assert all(staying in ports(push["serviceInfo"]) for push in pushes)


def test_a_draining_member_asks_its_clients_to_move_and_their_instances_stay(start_members):
    members, service = start_three(start_members), Service()
    provider = members[0].connect()
    service.register(provider, instance(1))
    wait_everywhere(members, service, [1])
    members[0].process.terminate()
    provider.next_push("ConnectResetRequest")
    provider.close()
    assert members[0].wait_exit() == 0
    throughout(2, lambda: listed(members[1], service), lambda found: found == [1])


def test_an_administrator_evicts_a_client_through_any_member(start_members):
    members, service = start_three(start_members, flags=["--linger-time", "1h"]), Service()
    connections = [members[n].connect(auto_ack=False) for n in (0, 1)]
    for port, connection in enumerate(connections):
        service.register(connection, instance(port))
    register_by_http(members[0], service, 2)
    ids = [connection.request("ServerCheckRequest")["connectionId"] for connection in connections]
    wait_everywhere(members, service, [0, 1, 2])
    members[1].kill()
    eventually(lambda: members[2].metrics()["knacos_members_healthy"] == 2)

    for client_id in [*ids, "10.0.0.1:2#true"]:
        members[2].http.ok("DELETE", "/v3/admin/knacos/client", clientId=client_id)
    wait_everywhere([members[0], members[2]], service, [])
    connections[0].wait_stream_end()
    assert members[2].http.call("DELETE", "/v3/admin/knacos/client", clientId="1_nobody_1")[0] == 404


def test_a_joining_members_first_answer_is_complete_with_100_mib_to_load(start_members):
    members = start_three(start_members)
    members[2].stop()
    services = [Service() for _ in range(70)]
    bulk = {"filler": "x" * 15_000}
    for number, service in enumerate(services):
        hosts = [instance(port, metadata=bulk) for port in range(100)]
        if number % 35 == 0:
            provider = members[number // 35].connect()
        succeeded(service.batch(provider, *hosts), "BatchInstanceResponse")
    eventually(lambda: instance_count(members[0]) == instance_count(members[1]) == 7000)  # Either may be its donor.

    members[2].start(wait=False)
    assert eventually(lambda: instance_count(members[2]), lambda _: True, timeout=120, tolerate=(OSError,)) == 7000
    assert members[2].metrics().value("knacos_distro_bytes_total", direction="received") > 100 * 2**20
    assert listed(members[2], services[-1]) == list(range(100))


def test_a_member_does_not_serve_while_a_peer_that_may_have_data_is_silent(start_members):
    members, service = start_members(2), Service()
    register_by_http(members[0], service, 1)
    wait_everywhere(members, service, [1])
    members[1].stop()
    members[0].pause()
    members[1].start(wait=False)
    eventually(lambda: "no link to member" in members[1].log.rpartition("stopped")[2])
    throughout(3, members[1].ready, lambda ready: not ready)
    with pytest.raises(ConnectionRefusedError):
        listed(members[1], service)
    members[0].resume()
    members[1].wait_ready()
    assert listed(members[1], service) == [1]


def test_a_disabled_instance_stays_disabled_through_restarts_and_its_own_beats(start_members):
    members, service = start_three(start_members, flags=["--cold-start-window", "0s"]), Service()

    def beat(member):
        for port in (1, 2):
            body = json.dumps({"ip": "10.0.0.1", "port": port, "weight": 1})
            member.http.ok("PUT", "/v1/ns/instance/beat", **service.http_key, beat=body)

    beat(members[0])
    members[0].http.ok("PUT", "/v1/ns/instance", **service.http_key, ip="10.0.0.1", port=1, enabled="false")
    for member in members:
        member.restart()
        beat(member)
        assert listed(member, service) == [2]
    members.kill()
    members.start()
    beat(members[1])
    wait_everywhere(members, service, [2])


def test_subscribing_before_during_or_after_a_first_registration_ends_on_the_current_list(start_members):
    members = start_three(start_members)
    provider, consumer = members[0].connect(), members[1].connect()
    services = [Service() for _ in range(60)]
    with ThreadPoolExecutor(2) as pool:
        for number, service in enumerate(services):
            steps = [lambda s=service: s.subscribe(consumer), lambda s=service: s.register(provider, instance(1))]
            if number % 3 == 0:
                list(pool.map(lambda step: step(), steps))
            else:
                for step in steps if number % 3 == 1 else reversed(steps):
                    step()

    def last_pushed():
        infos = [push["serviceInfo"] for push in consumer.received if push.type == NAMING_PUSH]
        return {info["name"]: ports(info) for info in infos}

    eventually(last_pushed, lambda lists: lists == {service.name: [1] for service in services})


def test_members_and_instances_may_be_ipv6_bare_or_bracketed(start_members):
    members, service = start_three(start_members, host="::1"), Service()
    register_by_http(members[0], service, 1, ip="[2001:db8::1]")
    service.register(members[1].connect(), instance(2, ip="2001:db8::2"))
    wait_everywhere(members, service, [1, 2])
    hosts = service.query(members[2].connect())["hosts"]
    assert [host["ip"] for host in hosts] == ["[2001:db8::1]", "2001:db8::2"]
    beat = members[1].http.json("PUT", "/v1/ns/instance/beat", **service.http_key, ip="2001:db8:0::1", port=1)
    assert beat["code"] == 10200
    members[2].http.ok("DELETE", "/v1/ns/instance", **service.http_key, ip="2001:db8::1", port=1)
    wait_everywhere(members, service, [2])


def test_subscribers_are_listed_across_members_and_digests_agree(start_members):
    members, service = start_three(start_members), Service()
    for n in (0, 1):
        service.subscribe(members[n].connect(client_ip=f"10.0.0.{n}"))
    service.register(members[0].connect(), instance(1))
    answer = members[2].http.json("GET", "/v1/ns/service/subscribers", **service.http_key)
    assert sorted(subscriber["ip"] for subscriber in answer["subscribers"]) == ["10.0.0.0", "10.0.0.1"]
    matches = members[2].metrics().value("knacos_distro_verifies_total", outcome="match")
    eventually(lambda: members[2].metrics().value("knacos_distro_verifies_total", outcome="match") >= matches + 2)
