import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** The protocol that tests/sdk/driver.py describes. */
abstract class Driver {
  static final ObjectMapper JSON = new ObjectMapper();

  private final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
  private final Map<String, Properties> settings = new HashMap<>();

  /** Performs any command but "open". The result may not be null. */
  abstract Object perform(String client, JsonNode command) throws Exception;

  /** The addresses and the login that the client was opened with, under the SDK's names for them. */
  final Properties settings(String client) {
    return settings.get(client);
  }

  final void emit(Map<String, Object> message) {
    out.println(JSON.valueToTree(message).toString());
  }

  final void serve() throws IOException {
    System.setOut(System.err);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      JsonNode command = JSON.readTree(line);
      String client = command.path("client").asText();
      try {
        boolean opens = "open".equals(command.path("op").asText());
        emit(Map.of("result", opens ? open(client, command) : perform(client, command)));
      } catch (Exception error) {
        error.printStackTrace();
        emit(Map.of("error", error.getCause() == null ? error.toString() : error + ": " + error.getCause()));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private Object open(String client, JsonNode command) {
    Properties properties = new Properties();
    properties.setProperty("serverAddr", command.path("servers").asText());
    properties.setProperty("username", command.path("username").asText());
    properties.setProperty("password", command.path("password").asText());
    settings.put(client, properties);
    return true;
  }
}
