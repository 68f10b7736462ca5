"""100,000 services, instances and configs. With -s it prints how long each step took."""

import json
import time

import pytest
from playwright.sync_api import expect

from harness import Service, instance, md5, succeeded
from process.config_helpers import database

ROWS = 100_000
BATCH = 5_000


def stored_config(n):
    content = f"n: {n}"
    head = json.dumps({"format": 1, "id": n + 1, "md5": md5(content), "type": "yaml"})
    return f"public/DEFAULT_GROUP/row-{n:06}", f"{head}\n{content}".encode()


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_lists_of_100000_rows_are_paged_and_searched(start_members, open_console):
    members = start_members(flags=["--max-client-instances", ROWS])
    members.stop()
    with database(members) as store:
        store.execute("BEGIN")
        store.executemany(
            "INSERT INTO records (kind, name, value) VALUES ('config', ?, ?)", map(stored_config, range(ROWS))
        )
        store.execute("COMMIT")
    (member,) = members.start()
    client = member.connect()
    for n in range(ROWS):
        succeeded(Service(f"row-{n:06}").register(client, instance(1)), "InstanceResponse")
    for start in range(0, ROWS, BATCH):
        hosts = [instance(1, ip=f"row-{n:06}") for n in range(start, start + BATCH)]
        succeeded(Service("large", namespace="other").batch(member.connect(), *hosts), "BatchInstanceResponse")

    console = open_console(member)
    console.go("namespaces")
    expect(console.rows).to_have_count(1)
    for path, subject in (("services", {}), ("service", {"ns": "other", "name": "large"}), ("configs", {})):
        for view, first, total in (
            ({}, 0, "1–20 of 100,000"),
            ({"page": 2500}, 49_980, "49,981–50,000 of 100,000"),
            ({"q": "ROW-0777"}, 77_700, "1–20 of 100"),
        ):
            began = time.monotonic()
            console.go(path, **subject, **view)
            console.row(f"row-{first:06}").wait_for()
            print(f"{path} {view}: {time.monotonic() - began:.2f} s")
            expect(console.main.get_by_text(total, exact=True)).to_be_visible()
            expect(console.rows).to_have_count(20)
