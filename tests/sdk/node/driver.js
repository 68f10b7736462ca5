// Hosts any number of Node.js SDK clients. tests/sdk/driver.py describes the protocol.
"use strict";

const { Console } = require("node:console");
const readline = require("node:readline");
const { NacosConfigClient, NacosNamingClient } = require("nacos");

const GROUP = "DEFAULT_GROUP";
const logger = Object.assign(new Console(process.stderr), { debug() {}, info() {} });
const clients = new Map();

// NacosConfigClient wraps this, and sends every client on the machine through whichever one opened port 7777 first.
const { DataClient } = NacosConfigClient.prototype;

const emit = (message) => process.stdout.write(JSON.stringify(message) + "\n");
const tell = ({ client, key }, told) => emit({ client, key, told });
const healthyPorts = (hosts) => hosts.filter((host) => host.healthy).map((host) => host.port).sort((a, b) => a - b);

async function naming(command) {
  const client = clients.get(command.client);
  if (!client.naming) {
    const { servers, username, password } = client;
    client.naming = new NacosNamingClient({ logger, serverList: servers.split(","), username, password });
    await client.naming.ready();
  }
  return client.naming;
}

function config(command) {
  const client = clients.get(command.client);
  if (!client.config) {
    const { servers, username, password } = client;
    client.config = new DataClient({ serverAddr: servers, username, password, cacheDir: command.client });
    client.config.on("error", (error) => logger.error(error.message));
  }
  return client.config;
}

const operations = {
  open: (c) => void clients.set(c.client, c),
  register: async (c) => void (await (await naming(c)).registerInstance(c.key, { ip: c.ip, port: c.port })),
  deregister: async (c) => void (await (await naming(c)).deregisterInstance(c.key, { ip: c.ip, port: c.port })),
  subscribe: async (c) => (await naming(c)).subscribe(c.key, (hosts) => tell(c, healthyPorts(hosts))),
  instances: async (c) => healthyPorts(await (await naming(c)).getAllInstances(c.key)),
  publish: (c) => config(c).publishSingle(c.key, GROUP, c.content),
  get: async (c) => (await config(c).getConfig(c.key, GROUP)) ?? "",
  remove: (c) => config(c).remove(c.key, GROUP),
  listen: (c) => void config(c).subscribe({ dataId: c.key, group: GROUP }, (content) => tell(c, content ?? "")),
};

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const command = JSON.parse(line);
    try {
      emit({ result: (await operations[command.op](command)) ?? true });
    } catch (error) {
      emit({ error: String(error) });
    }
  }
  process.exit(0);
}

main();
