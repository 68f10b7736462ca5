"""The distributed lock."""

import time

import pytest

from harness import eventually, fresh, succeeded

pytestmark = pytest.mark.v3


def operate(client, operation, key, milliseconds=30_000):
    lock = {"key": key, "lockType": "NACOS_LOCK", "expiredTime": milliseconds}
    body = {"module": "lock", "lockOperationEnum": operation, "lockInstance": lock}
    return succeeded(client.request("LockOperationRequest", body), "LockOperationResponse")["result"]


def test_a_lock_excludes_others_until_it_is_released(client, other):
    key = fresh("lock")
    assert operate(client, "ACQUIRE", key) is True
    assert operate(other, "ACQUIRE", key) is False
    assert operate(other, "ACQUIRE", fresh("lock")) is True
    assert operate(client, "RELEASE", key) is True
    assert operate(other, "ACQUIRE", key) is True


def test_a_lock_is_not_reentrant(client):
    key = fresh("lock")
    assert [operate(client, "ACQUIRE", key) for _ in range(2)] == [True, False]


def test_a_lock_expires_after_its_duration(client, other):
    key, start = fresh("lock"), time.monotonic()
    assert operate(client, "ACQUIRE", key, milliseconds=700) is True
    eventually(lambda: operate(other, "ACQUIRE", key))
    assert time.monotonic() - start > 0.65
