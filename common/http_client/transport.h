#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/status.h"

// An HTTP/1.1 client. It never follows a redirect and ignores the proxy variables of the environment.
namespace knacos::http_client {

// Names are in lower case.
using Headers = std::map<std::string, std::string>;

struct Request {
  std::string method = "GET";
  std::string origin;        // http://host:port or https://host:port, with brackets round an IPv6 address.
  std::string target = "/";  // Path and query, already escaped.
  Headers headers;
  std::string body;
  Duration timeout = 30s;  // For the whole exchange, however slowly the response trickles in.
  size_t max_response_bytes = size_t{1} << 20;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;
};

// Certificates and the key are PEM text.
struct Options {
  std::string ca;  // The only certificates that are trusted, roots or not. Empty: the system's.
  std::string certificate;
  std::string key;
  std::string server_name;  // The name that the server's certificate must have. Empty: the origin's host.
  bool skip_verification = false;
  std::string proxy_url;  // http://[user:password@]host:port

  // Keeps connections open between requests. If a kept connection turns out to be closed, the request is sent again,
  // whatever its method, so a server may see it twice. Turn this off for probes, and where origins come and go.
  bool keep_alive = true;

  bool operator==(const Options&) const = default;
};

// Thread-safe. Any status that the server answers with is a Response. A failure is kTooLarge for a body over the
// cap, kInvalid for a request that cannot be sent, and otherwise kUnavailable: no connection, a certificate that is
// not trusted, the timeout, or `stop`.
class Transport {
 public:
  using Done = std::function<void(Result<Response>)>;
  using OnData = std::function<bool(std::string_view)>;

  virtual ~Transport() = default;

  // Returns at once. `done` is called exactly once, never inside this call, on a thread that all transports share:
  // it must not block. It may run after the transport has been destroyed.
  virtual void Send(Request request, std::stop_token stop, Done done) = 0;

  // Blocks, and calls `on_data` on this thread with each piece of a 2xx response's body as it arrives, until the
  // body ends or `on_data` returns false. Any other response's body is returned whole. For a 2xx response the cap
  // applies to what has arrived and `on_data` has not yet been given.
  virtual Result<Response> Stream(Request request, std::stop_token stop, const OnData& on_data) = 0;

  // Send(), waited for.
  Result<Response> Fetch(Request request, std::stop_token stop = {});
};

// Fails if the certificates, the key or the proxy cannot be used. No thread is started before the first request. To
// use a renewed certificate, make a new transport.
Result<std::unique_ptr<Transport>> NewTransport(Options options = {});

}  // namespace knacos::http_client
