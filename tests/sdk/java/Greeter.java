/** The service of the Dubbo tests. Dubbo uses its name as a data id, so it cannot be a nested type. */
public interface Greeter {
  String greet(String name);
}
