"""Each published SDK against knacos-registry without Kubernetes."""

import pytest

from sdk.driver import SDKS
from sdk.fixtures import CLIENT_LOGIN
from sdk.flows import CONTENT, check_config, check_discovery, check_wrong_password_is_refused


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize("login", [None, CLIENT_LOGIN], ids=["one_open", "three_login"])
def test_discovery_and_configs_work_and_configs_outlive_every_member(request, start_members, start_sdk, sdk, login):
    members = request.getfixturevalue("three_with_login") if login else start_members()
    driver = start_sdk(sdk, login=login)
    check_discovery(driver, list(members))
    data_id = check_config(driver, list(members))
    if login:
        check_wrong_password_is_refused(driver, members[0])

    driver.kill()
    members.kill()
    members.start()
    assert start_sdk(sdk, login=login).client(members).get(data_id) == CONTENT
