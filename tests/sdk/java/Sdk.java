import com.alibaba.nacos.api.NacosFactory;
import com.alibaba.nacos.api.config.ConfigService;
import com.alibaba.nacos.api.config.listener.AbstractListener;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.listener.NamingEvent;
import com.alibaba.nacos.api.naming.pojo.Instance;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Hosts any number of Java SDK clients. */
public final class Sdk extends Driver {
  private static final String GROUP = "DEFAULT_GROUP";

  private final Map<String, NamingService> namings = new HashMap<>();
  private final Map<String, ConfigService> configs = new HashMap<>();

  public static void main(String[] arguments) throws IOException {
    new Sdk().serve();
  }

  @Override
  Object perform(String client, JsonNode command) throws NacosException {
    String key = command.path("key").asText();
    String ip = command.path("ip").asText();
    int port = command.path("port").asInt();
    switch (command.path("op").asText()) {
      case "register":
        naming(client).registerInstance(key, ip, port);
        return true;
      case "deregister":
        naming(client).deregisterInstance(key, ip, port);
        return true;
      case "subscribe":
        naming(client).subscribe(key, event -> tell(client, key, healthyPorts(((NamingEvent) event).getInstances())));
        return true;
      case "instances":
        return healthyPorts(naming(client).getAllInstances(key));
      case "publish":
        return config(client).publishConfig(key, GROUP, command.path("content").asText());
      case "get":
        String content = config(client).getConfig(key, GROUP, 10_000);
        return content == null ? "" : content;
      case "remove":
        return config(client).removeConfig(key, GROUP);
      case "listen":
        config(client).addListener(key, GROUP, new AbstractListener() {
          @Override
          public void receiveConfigInfo(String changed) {
            tell(client, key, changed == null ? "" : changed);
          }
        });
        return true;
      default:
        throw new IllegalArgumentException("unknown command " + command);
    }
  }

  private NamingService naming(String client) throws NacosException {
    if (!namings.containsKey(client)) {
      namings.put(client, NacosFactory.createNamingService(settings(client)));
    }
    return namings.get(client);
  }

  private ConfigService config(String client) throws NacosException {
    if (!configs.containsKey(client)) {
      configs.put(client, NacosFactory.createConfigService(settings(client)));
    }
    return configs.get(client);
  }

  private static List<Integer> healthyPorts(List<Instance> instances) {
    return instances.stream().filter(Instance::isHealthy).map(Instance::getPort).sorted().collect(Collectors.toList());
  }

  private void tell(String client, String key, Object value) {
    emit(Map.of("client", client, "key", key, "told", value));
  }
}
