package io.knacos.example;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.context.config.annotation.RefreshScope;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Registers as the service "greeter", and serves the greeting that the config greeter.yaml holds. */
@SpringBootApplication
public class Provider {
  public static void main(String[] arguments) {
    SpringApplication.run(Provider.class, arguments);
  }

  @RefreshScope
  @RestController
  static class Greeter {
    private final String greeting;

    Greeter(@Value("${greeting}") String greeting) {
      this.greeting = greeting;
    }

    @GetMapping(path = "/greeting", produces = MediaType.TEXT_PLAIN_VALUE)
    public String greet() {
      return greeting;
    }
  }
}
