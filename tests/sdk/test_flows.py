"""Each published SDK against knacos-registry without Kubernetes."""

import pytest

from sdk.driver import SDKS
from sdk.flows import CONTENT, check_config, check_discovery, check_wrong_password_is_refused


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize(("count", "auth"), [(1, "off"), (3, "on")], ids=["one_open", "three_login"])
def test_discovery_and_configs_work_and_configs_outlive_every_member(start_members, start_sdk, sdk, count, auth):
    members = start_members(count, auth=auth)
    driver = start_sdk(sdk)
    check_discovery(driver, list(members))
    data_id = check_config(driver, list(members))
    if auth == "on":
        check_wrong_password_is_refused(driver, members[0])

    driver.kill()
    members.kill()
    members.start()
    assert start_sdk(sdk).client(members).get(data_id) == CONTENT
