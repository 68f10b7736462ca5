"""Hosts any number of Rust SDK clients, through the SDK's Python binding, which needs no compiler.

The binding holds Python's lock while it makes a client, and waits for threads that need the lock to call a listener.
So a test must not first use a client while another's listener may be about to be told something.
"""

import queue
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import nacos_sdk_rust_binding_py as nacos

from sdk.python.hosting import GROUP, emit, healthy_ports, host


class Client:
    def __init__(self, name: str, servers: str, username: str, password: str) -> None:
        self._name = name
        self._options = nacos.ClientOptions(
            servers, "", username=username or None, password=password or None, naming_push_empty_protection=False
        )

    async def register(self, key: str, ip: str, port: int) -> bool:
        await self._naming.register_instance(key, GROUP, nacos.NacosServiceInstance(ip, port))
        return True

    async def deregister(self, key: str, ip: str, port: int) -> bool:
        await self._naming.deregister_instance(key, GROUP, nacos.NacosServiceInstance(ip, port))
        return True

    async def subscribe(self, key: str) -> bool:
        await self._naming.subscribe(key, GROUP, None, self._listener(key, healthy_ports))
        return True

    async def instances(self, key: str) -> list[int]:
        return healthy_ports(await self._naming.get_all_instances(key, GROUP))

    async def publish(self, key: str, content: str) -> bool:
        return await self._config.publish_config(key, GROUP, content)

    async def get(self, key: str) -> str:
        try:
            return await self._config.get_config(key, GROUP)
        except RuntimeError as error:
            if "ConfigNotFound" not in str(error):
                raise
            return ""

    async def remove(self, key: str) -> bool:
        return await self._config.remove_config(key, GROUP)

    async def listen(self, key: str) -> bool:
        await self._config.add_listener(key, GROUP, self._listener(key, lambda config: config.content))
        return True

    def _listener(self, key: str, describe: Callable[[Any], Any]) -> Callable[[Any], None]:
        """It runs no Python code, so the SDK's thread is done with the lock before the test hears of the call."""
        calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def tell() -> None:
            while True:
                emit(client=self._name, key=key, told=describe(calls.get()))

        threading.Thread(target=tell, daemon=True).start()
        return calls.put

    @cached_property
    def _naming(self) -> nacos.AsyncNacosNamingClient:
        return nacos.AsyncNacosNamingClient(self._options)

    @cached_property
    def _config(self) -> nacos.AsyncNacosConfigClient:
        return nacos.AsyncNacosConfigClient(self._options)


if __name__ == "__main__":
    host(Client, RuntimeError)
