package io.knacos.example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;

/** Answers each request with the greeting of one instance of the service "greeter". */
@SpringBootApplication
public class Consumer {
  public static void main(String[] arguments) {
    SpringApplication.run(Consumer.class, arguments);
  }

  @Bean
  @LoadBalanced
  RestClient.Builder restClientBuilder() {
    return RestClient.builder();
  }

  @RestController
  static class Front {
    private final RestClient greeter;

    Front(RestClient.Builder builder) {
      greeter = builder.baseUrl("http://greeter").build();
    }

    @GetMapping(path = "/", produces = MediaType.TEXT_PLAIN_VALUE)
    public String greet() {
      return greeter.get().uri("/greeting").retrieve().body(String.class) + "\n";
    }
  }
}
