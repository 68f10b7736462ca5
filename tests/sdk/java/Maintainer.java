import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.common.utils.JacksonUtils;
import com.alibaba.nacos.maintainer.client.config.ConfigMaintainerFactory;
import com.alibaba.nacos.maintainer.client.config.ConfigMaintainerService;
import com.alibaba.nacos.maintainer.client.naming.NamingMaintainerFactory;
import com.alibaba.nacos.maintainer.client.naming.NamingMaintainerService;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Hosts maintainer clients. An operation is the name of a method of the "side", "config" or "naming". Its "arguments"
 * and its result pass through the SDK's own classes, so a field that the SDK does not read is missing from the result.
 * The operation "methods" lists the names.
 */
public final class Maintainer extends Driver {
  private final Map<String, Object> services = new HashMap<>();

  public static void main(String[] arguments) throws IOException {
    new Maintainer().serve();
  }

  @Override
  Object perform(String client, JsonNode command) throws NacosException, IOException, ReflectiveOperationException {
    boolean config = "config".equals(command.path("side").asText());
    // The default methods only fill in arguments for the others.
    Map<String, Method> methods =
        Arrays.stream((config ? ConfigMaintainerService.class : NamingMaintainerService.class).getMethods())
            .filter(method -> !method.isDefault())
            .collect(Collectors.toMap(Method::getName, method -> method));
    String operation = command.path("op").asText();
    if ("methods".equals(operation)) {
      return methods.keySet();
    }
    Object service = service(client, config);
    Type[] types = methods.get(operation).getGenericParameterTypes();
    Object[] arguments = new Object[types.length];
    Arrays.setAll(arguments, i -> JacksonUtils.toObj(command.path("arguments").get(i).toString(), types[i]));
    return JSON.readTree(JacksonUtils.toJson(methods.get(operation).invoke(service, arguments)));
  }

  private Object service(String client, boolean config) throws NacosException {
    String name = client + "/" + config;
    if (!services.containsKey(name)) {
      services.put(name, config ? ConfigMaintainerFactory.createConfigMaintainerService(settings(client))
          : NamingMaintainerFactory.createNamingMaintainerService(settings(client)));
    }
    return services.get(name);
  }
}
