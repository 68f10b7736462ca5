"""The two forms of the log, and changing its level while a program runs."""

import json
import re
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from harness import Config, Http, Message, Metrics, eventually, program
from harness.members import free_port
from harness.monitoring import check_page
from harness.programs import clean_environment

FIELDS = ("time", "level", "message")
SET_LEVEL = "/v3/admin/ns/ops/log"
AWKWARD = 'a"b\\c\n2030-01-01T00:00:00.000Z error forged\r\x1b[2J {} %v 名字😀'


def whole_lines(file):
    """Fails on bytes that are not UTF-8."""
    return [line.decode() for line in file.read_bytes().split(b"\n")[:-1]]


def messages_in(file, log_format):
    """Fails on a line that is not of that format."""
    if log_format == "json":
        records = [json.loads(line) for line in whole_lines(file)]
    else:
        records = [dict(zip(FIELDS, line.split(" ", 2), strict=True)) for line in whole_lines(file)]
        assert not any(re.search(r"[\x00-\x1f]", record["message"]) for record in records)
    for record in records:
        assert tuple(record) == FIELDS
        assert record["level"] in ("debug", "info", "warning", "error")
        assert abs(datetime.fromisoformat(record["time"]) - datetime.now(UTC)) < timedelta(hours=1)
    return [record["message"] for record in records]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_users_text_stays_inside_one_well_formed_line(start_members, log_format):
    [member] = start_members(1, flags=["--log-format", log_format, "--log-level", "debug"])
    member.http.call("PUT", SET_LEVEL, logLevel=AWKWARD)
    with pytest.raises(grpc.RpcError):
        member.connect().call(Message(b"Caf\xe9Request"))  # Not UTF-8, which protobuf would report in its own form.
    member.stop()
    messages = messages_in(member.log_file, log_format)
    assert [message for message in messages if "forged" in message and "名字😀" in message]


def test_an_administrator_changes_a_members_level(start_members):
    [member] = start_members(1, auth="on")
    client = member.connect()

    def lines_about_a_change():
        config = Config()
        config.store(client, "x")
        return {line.split()[1] for line in member.log.splitlines() if config.data_id in line}

    assert lines_about_a_change() == {"info"}
    assert member.anonymous.call("PUT", SET_LEVEL, logLevel="debug")[0] == 403
    member.http.ok("PUT", SET_LEVEL, logLevel="DEBUG")
    assert lines_about_a_change() == {"debug", "info"}
    status, text = member.http.call("PUT", SET_LEVEL, logLevel="loud")
    assert (status, "use debug, info, warn or error" in text) == (400, True)
    member.http.ok("PUT", SET_LEVEL, logLevel="warn")
    assert lines_about_a_change() == set()


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_operator_follows_its_level_file_whatever_that_holds(tmp_path, log_format):
    level, log, kubeconfig, port = tmp_path / "level", tmp_path / "log", tmp_path / "config", free_port("127.0.0.1")
    flags = [f"--kubeconfig={kubeconfig}", f"--metrics-port={port}", f"--log-level-file={level}"]

    def write_and_await(content, words):
        (tmp_path / "next").write_bytes(content)
        (tmp_path / "next").rename(level)
        eventually(lambda: messages_in(log, log_format), lambda messages: any(words in message for message in messages))

    with socket.socket() as closed, log.open("w") as file:
        closed.bind(("127.0.0.1", 0))
        cluster = {"name": "k", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
        contexts = [{"name": "c", "context": {"cluster": "k"}}]
        kubeconfig.write_text(json.dumps({"current-context": "c", "contexts": contexts, "clusters": [cluster]}))
        command = [program("knacos-controller"), *flags, "--log-level=warn", f"--log-format={log_format}"]
        with subprocess.Popen(command, stderr=file, env=clean_environment()) as process:
            try:
                monitor = Http(f"127.0.0.1:{port}", context="")
                eventually(lambda: monitor.call("GET", "/healthz")[0] == 200, tolerate=(OSError,))
                check_page(Metrics.scrape(f"127.0.0.1:{port}"))
                write_and_await(b"Debug\r\n", "The log level is now debug")
                write_and_await(AWKWARD.encode(), "名字😀")
                write_and_await(b'latin-1 \xe9"', "latin-1")
                write_and_await(b"info", "The log level is now info")
            finally:
                process.terminate()
            assert process.wait(60) == 0
