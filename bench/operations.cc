#include "bench/operations.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/crypto.h"
#include "common/text.h"
#include "registry/api/json_view.h"

namespace knacos::bench {
namespace {

using api::JsonView;

constexpr uint32_t kFirstAddress = 127U << 24 | 64U << 16;  // On loopback, should a server ever probe one.
constexpr int kInstancePort = 8080;
constexpr int kNotRegistered = 301;
constexpr int kNoSuchConfig = 300;

std::string IpOf(InstanceNumber instance) {
  const uint32_t address = kFirstAddress + instance;
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

Status Unexpected(std::string_view wanted, const Message& reply) {
  constexpr size_t kShownBytes = 300;
  const std::string kind = reply.http_status != 0 ? fmt::format("HTTP {}", reply.http_status) : std::string(reply.type);
  return Status::Invalid(fmt::format("expected {}, and got {}: {}", wanted, kind, reply.body.substr(0, kShownBytes)));
}

// The JSON of a reply that reports success.
Result<JsonView> Success(const Message& reply) {
  Result<JsonView> json = JsonView::Parse(reply.body);
  if (json.ok() && (reply.http_status == 200 || (*json)["resultCode"].Int() == 200)) return json;
  return Unexpected("success", reply);
}

Status CheckSuccess(const Message& reply) { return Success(reply).status(); }

auto CheckText(std::string text) {
  return [text = std::move(text)](const Message& reply) {
    return reply.http_status == 200 && reply.body == text ? Status() : Unexpected(text.substr(0, 40), reply);
  };
}

std::vector<InstanceNumber> InstancesIn(JsonView service_info) {
  std::vector<InstanceNumber> instances;
  std::ignore = service_info["hosts"].ForEachItem([&instances](JsonView host) {
    in_addr address{};
    inet_pton(AF_INET, std::string(host["ip"].String()).c_str(), &address);
    instances.push_back(ntohl(address.s_addr) - kFirstAddress);
    return Status();
  });
  std::ranges::sort(instances);
  return instances;
}

std::string NamingJson(const std::string& service, std::string_view fields) {
  return fmt::format(
      R"({{"headers":{{}},"module":"naming","namespace":"public","groupName":"{}","serviceName":"{}",{}}})", kGroup,
      service, fields);
}

std::string ConfigKeyFields(const std::string& data_id) {
  return fmt::format(R"("tenant":"","group":"{}","dataId":"{}")", kGroup, data_id);
}

Request ConfigRequest(const char* type, std::string_view fields) {
  return {type, fmt::format(R"({{"headers":{{}},"module":"config",{}}})", fields)};
}

Operation WriteInstance(std::string_view type, const std::string& service, InstanceNumber instance, int64_t revision) {
  const std::string fields = fmt::format(
      R"("type":"{}","instance":{{"ip":"{}","port":{},"weight":1.0,"healthy":true,"enabled":true,"ephemeral":true,)"
      R"("clusterName":"DEFAULT","metadata":{{"revision":"{}","zone":"east-1a"}}}})",
      type, IpOf(instance), kInstancePort, revision);
  return {{"InstanceRequest", NamingJson(service, fields)}, CheckSuccess};
}

}  // namespace

Operation HealthCheck(bool& registered) {
  return {{"HealthCheckRequest", R"({"headers":{},"module":"internal"})"}, [&registered](const Message& reply) {
            const Result<JsonView> json = JsonView::Parse(reply.body);
            if (json.ok() && (*json)["errorCode"].Int() == kNotRegistered) return Status();
            registered = true;
            return CheckSuccess(reply);
          }};
}

Operation LogIn(const std::string& username, const std::string& password, std::string& token) {
  return {{"POST /v1/auth/login", fmt::format("username={}&password={}", UrlEncode(username), UrlEncode(password))},
          [&token](const Message& reply) -> Status {
            KNACOS_ASSIGN_OR_RETURN(const JsonView json, Success(reply));
            token = json["accessToken"].String();
            return {};
          }};
}

Operation Register(Protocol protocol, const std::string& service, InstanceNumber instance, int64_t revision) {
  if (protocol == Protocol::kGrpc) return WriteInstance("registerInstance", service, instance, revision);
  return {{"POST /v1/ns/instance",
           fmt::format("namespaceId=public&groupName={0}&serviceName={0}%40%40{1}&ip={2}&port={3}&weight=1.0"
                       "&healthy=true&enabled=true&ephemeral=true&clusterName=DEFAULT"
                       "&metadata=%7B%22revision%22%3A%22{4}%22%2C%22zone%22%3A%22east-1a%22%7D",
                       kGroup, service, IpOf(instance), kInstancePort, revision)},
          CheckText("ok")};
}

Operation Deregister(const std::string& service, InstanceNumber instance) {
  return WriteInstance("deregisterInstance", service, instance, 0);
}

Operation Subscribe(const std::string& service) {
  return {{"SubscribeServiceRequest", NamingJson(service, R"("subscribe":true,"clusters":"")")}, CheckSuccess};
}

Operation Query(Protocol protocol, const std::string& service, InstanceNumber first, size_t count) {
  const auto check = [first, count = static_cast<InstanceNumber>(count)](const Message& reply) -> Status {
    KNACOS_ASSIGN_OR_RETURN(const JsonView json, Success(reply));
    const std::vector<InstanceNumber> listed = InstancesIn(reply.http_status != 0 ? json : json["serviceInfo"]);
    InstanceNumber next = first;
    if (listed.size() == count && std::ranges::all_of(listed, [&next](auto it) { return it == next++; })) return {};
    return Unexpected(fmt::format("the {} instances from {} on", count, IpOf(first)), reply);
  };
  if (protocol == Protocol::kGrpc) {
    return {{"ServiceQueryRequest", NamingJson(service, R"("cluster":"","healthyOnly":false,"udpPort":0)")}, check};
  }
  return {{"GET /v1/ns/instance/list",
           fmt::format("namespaceId=public&serviceName={}%40%40{}&clusters=&healthyOnly=false", kGroup, service)},
          check};
}

Result<std::vector<InstanceNumber>> PushedInstances(const Message& push, const std::string& service) {
  KNACOS_ASSIGN_OR_RETURN(const JsonView json, JsonView::Parse(push.body));
  if (!json["serviceInfo"]["name"].String().ends_with(service)) return Unexpected("a push of " + service, push);
  return InstancesIn(json["serviceInfo"]);
}

Operation Publish(Protocol protocol, const std::string& data_id, const std::string& content) {
  if (protocol == Protocol::kHttp) {
    return {{"POST /v1/cs/configs", fmt::format("group={}&dataId={}&content={}", kGroup, data_id, content)},
            CheckText("true")};
  }
  const std::string fields = fmt::format(R"({},"content":"{}","additionMap":{{}})", ConfigKeyFields(data_id), content);
  return {ConfigRequest("ConfigPublishRequest", fields), CheckSuccess};
}

Operation Listen(const std::string& data_id, const std::string& held_content) {
  const std::string fields = fmt::format(R"("listen":true,"configListenContexts":[{{{},"md5":"{}"}}])",
                                         ConfigKeyFields(data_id), held_content.empty() ? "" : Md5Hex(held_content));
  return {ConfigRequest("ConfigBatchListenRequest", fields), CheckSuccess};
}

Operation Read(Protocol protocol, const std::string& data_id, std::string content) {
  if (protocol == Protocol::kHttp) {
    return {{"GET /v1/cs/configs", fmt::format("group={}&dataId={}", kGroup, data_id)}, CheckText(std::move(content))};
  }
  return {ConfigRequest("ConfigQueryRequest", ConfigKeyFields(data_id)),
          [content = std::move(content)](const Message& reply) -> Status {
            KNACOS_ASSIGN_OR_RETURN(const JsonView json, Success(reply));
            return json["content"].String() == content ? Status() : Unexpected(content.substr(0, 40), reply);
          }};
}

Operation Peek(const std::string& data_id, std::function<void(std::string_view)> seen) {
  return {ConfigRequest("ConfigQueryRequest", ConfigKeyFields(data_id)),
          [seen = std::move(seen)](const Message& reply) -> Status {
            KNACOS_ASSIGN_OR_RETURN(const JsonView json, JsonView::Parse(reply.body));
            const bool answered = json["resultCode"].Int() == 200 || json["errorCode"].Int() == kNoSuchConfig;
            if (!answered) return Unexpected("a config or its absence", reply);
            seen(json["content"].String());
            return {};
          }};
}

}  // namespace knacos::bench
