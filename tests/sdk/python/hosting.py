"""The protocol that tests/sdk/driver.py describes, for the SDKs that are called from Python."""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

GROUP = "DEFAULT_GROUP"

_output_lock = threading.Lock()


def emit(**message: Any) -> None:
    with _output_lock:
        print(json.dumps(message), file=sys.__stdout__, flush=True)


def healthy_ports(instances: list[Any]) -> list[int]:
    return sorted(instance.port for instance in instances if instance.healthy)


def host(open_client: Callable[..., Any], failure: type[Exception]) -> None:
    """Serves until the input ends. A client's public methods are the operations, and `failure` is the SDK's error."""

    async def serve() -> None:
        clients = {}
        while line := await asyncio.to_thread(sys.stdin.readline):
            command = json.loads(line)
            operation, name = command.pop("op"), command.pop("client")
            try:
                if operation == "open":
                    clients[name] = open_client(name, **command)
                    emit(result=True)
                else:
                    emit(result=await getattr(clients[name], operation)(**command))
            except failure as error:
                emit(error=str(error))
        os._exit(0)

    sys.stdout = sys.stderr
    asyncio.run(serve())
