#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/client.h"

// Nacos's requests, each with what its reply must be. Names and contents given here must need no escaping.
namespace knacos::bench {

// Keeps the load apart from whatever else a server holds.
inline constexpr std::string_view kGroup = "KNACOS_BENCH";

struct Operation {
  Request request;
  std::function<Status(const Message&)> check;
};

// Instances are told apart by a number, from which their address follows.
using InstanceNumber = uint32_t;

Operation HealthCheck(bool& registered);
Operation LogIn(const std::string& username, const std::string& password, std::string& token);

// A different `revision` gives the instance different metadata.
Operation Register(Protocol protocol, const std::string& service, InstanceNumber instance, int64_t revision = 0);
Operation Deregister(const std::string& service, InstanceNumber instance);
Operation Subscribe(const std::string& service);

// The reply must list exactly the `count` instances from `first` on.
Operation Query(Protocol protocol, const std::string& service, InstanceNumber first, size_t count);

// The instances in a push of `service`, in order.
Result<std::vector<InstanceNumber>> PushedInstances(const Message& push, const std::string& service);

Operation Publish(Protocol protocol, const std::string& data_id, const std::string& content);
Operation Listen(const std::string& data_id, const std::string& held_content);

// The reply must hold `content`.
Operation Read(Protocol protocol, const std::string& data_id, std::string content);

// Tells `seen` the content, or "" if the server does not have the config.
Operation Peek(const std::string& data_id, std::function<void(std::string_view)> seen);

}  // namespace knacos::bench
