// Hosts any number of Go SDK clients. tests/sdk/driver.py describes the protocol.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"

	"github.com/nacos-group/nacos-sdk-go/v2/clients"
	"github.com/nacos-group/nacos-sdk-go/v2/clients/config_client"
	"github.com/nacos-group/nacos-sdk-go/v2/clients/naming_client"
	"github.com/nacos-group/nacos-sdk-go/v2/common/constant"
	"github.com/nacos-group/nacos-sdk-go/v2/model"
	"github.com/nacos-group/nacos-sdk-go/v2/vo"
)

const group = "DEFAULT_GROUP"

type command struct {
	Op, Client, Key, IP, Content, Servers, Username, Password string
	Port                                                      uint64
}

type client struct {
	naming func() (naming_client.INamingClient, error)
	config func() (config_client.IConfigClient, error)
}

var (
	opened  = map[string]client{}
	out     = json.NewEncoder(os.Stdout)
	outLock sync.Mutex
)

func emit(message map[string]any) {
	outLock.Lock()
	defer outLock.Unlock()
	if err := out.Encode(message); err != nil {
		panic(err)
	}
}

func (c command) tell(value any) {
	emit(map[string]any{"client": c.Client, "key": c.Key, "told": value})
}

func healthyPorts(instances []model.Instance) []int {
	ports := []int{}
	for _, instance := range instances {
		if instance.Healthy {
			ports = append(ports, int(instance.Port))
		}
	}
	sort.Ints(ports)
	return ports
}

func open(c command) client {
	settings := vo.NacosClientParam{ClientConfig: &constant.ClientConfig{
		Username: c.Username, Password: c.Password, TimeoutMs: 10_000, LogDir: "logs", LogLevel: "warn",
		CacheDir: filepath.Join("cache", c.Client), NotLoadCacheAtStart: true, UpdateCacheWhenEmpty: true,
	}}
	for _, server := range strings.Split(c.Servers, ",") {
		address := netip.MustParseAddrPort(server)
		settings.ServerConfigs = append(settings.ServerConfigs,
			*constant.NewServerConfig(address.Addr().String(), uint64(address.Port())))
	}
	return client{
		naming: sync.OnceValues(func() (naming_client.INamingClient, error) { return clients.NewNamingClient(settings) }),
		config: sync.OnceValues(func() (config_client.IConfigClient, error) { return clients.NewConfigClient(settings) }),
	}
}

func performNaming(c command, naming naming_client.INamingClient) (any, error) {
	switch c.Op {
	case "register":
		return naming.RegisterInstance(vo.RegisterInstanceParam{
			ServiceName: c.Key, Ip: c.IP, Port: c.Port, Weight: 1, Enable: true, Healthy: true, Ephemeral: true,
		})
	case "deregister":
		return naming.DeregisterInstance(vo.DeregisterInstanceParam{
			ServiceName: c.Key, Ip: c.IP, Port: c.Port, Ephemeral: true,
		})
	case "subscribe":
		callback := func(instances []model.Instance, _ error) { c.tell(healthyPorts(instances)) }
		return true, naming.Subscribe(&vo.SubscribeParam{ServiceName: c.Key, SubscribeCallback: callback})
	default:
		instances, err := naming.SelectAllInstances(vo.SelectAllInstancesParam{ServiceName: c.Key})
		return healthyPorts(instances), err
	}
}

func performConfig(c command, config config_client.IConfigClient) (any, error) {
	param := vo.ConfigParam{DataId: c.Key, Group: group, Content: c.Content}
	switch c.Op {
	case "publish":
		return config.PublishConfig(param)
	case "get":
		return config.GetConfig(param)
	case "remove":
		return config.DeleteConfig(param)
	default:
		param.OnChange = func(_, _, _, content string) { c.tell(content) }
		return true, config.ListenConfig(param)
	}
}

func perform(c command) (any, error) {
	switch c.Op {
	case "open":
		opened[c.Client] = open(c)
		return true, nil
	case "register", "deregister", "subscribe", "instances":
		naming, err := opened[c.Client].naming()
		if err != nil {
			return nil, err
		}
		return performNaming(c, naming)
	case "publish", "get", "remove", "listen":
		config, err := opened[c.Client].config()
		if err != nil {
			return nil, err
		}
		return performConfig(c, config)
	}
	return nil, errors.New("unknown command " + c.Op)
}

func main() {
	os.Stdout = os.Stderr
	in := json.NewDecoder(os.Stdin)
	for {
		var c command
		if in.Decode(&c) != nil {
			return
		}
		if result, err := perform(c); err != nil {
			emit(map[string]any{"error": fmt.Sprint(err)})
		} else {
			emit(map[string]any{"result": result})
		}
	}
}
