#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/operations.h"
#include "common/executor.h"
#include "registry/net/addresses.h"

namespace knacos::net {
class Loop;
}

namespace knacos::bench {

inline MonoTime Now() { return std::chrono::steady_clock::now(); }

// Runs one workload's connections on the calling thread. Callbacks run only inside the methods that wait, so they may
// refer to the caller's variables. Those methods throw std::runtime_error at the first wrong reply or broken
// connection, and when nothing has happened for a minute.
class Driver {
 public:
  using Clients = std::vector<ClientPtr>;
  // Gives a client its next operation, or nullopt once it has no more.
  using Script = std::function<std::optional<Operation>(size_t client)>;

  // `title` starts each line of progress on standard error.
  explicit Driver(std::string title);
  ~Driver();

  void LogIn(const net::HostPort& server, const std::string& username, const std::string& password);

  // `server` has the HTTP port. Returns once the server has registered every connection.
  Clients Connect(Protocol protocol, const net::HostPort& server, size_t count);
  void Close(const Clients& clients);

  // Returns at once. `then` runs after the reply has passed its check.
  void Send(Client& client, Operation operation, Task then = {});
  void Do(Client& client, Operation operation);

  // Keeps one operation in flight on each client until the script ends. Returns how long each took.
  std::vector<Duration> Drive(const Clients& clients, const Script& script);

  // `done` is asked after each event.
  void Await(const std::function<bool()>& done);
  void Pause(Duration duration);

  // For a callback that finds something wrong.
  void Fail(std::string_view reason);

  // Names what is being done, for the progress lines and for a failure.
  void Step(std::string step);

 private:
  ClientPtr Dial(Protocol protocol, const net::HostPort& server);
  void KeepAlive();
  void Report();

  const std::unique_ptr<net::Loop> loop_;
  const std::string title_;
  std::string step_;
  std::string token_;
  std::map<ClientPtr, Protocol> open_;
  std::string failure_;
  int64_t replies_ = 0;
  int64_t replies_reported_ = 0;
  MonoTime give_up_at_ = MonoTime::max();
};

}  // namespace knacos::bench
