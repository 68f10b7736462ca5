#include "registry/api/core/core_routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/json_text.h"
#include "common/log.h"
#include "common/text.h"
#include "common/version.h"
#include "registry/auth/audit.h"

namespace knacos::api {
namespace {

// The release of Nacos whose API this is. Tools choose their routes by it.
constexpr std::string_view kNacosVersion = "3.0.3";

HttpResponse Enveloped(const HttpCall& call, std::string_view json) {
  return call.dialect() == Dialect::kResult ? ResultAnswer(json) : RestAnswer(json);
}

HttpResponse BareInV1(const HttpCall& call, std::string json) {
  return call.dialect() == Dialect::kResult ? ResultAnswer(json) : JsonAnswer(std::move(json));
}

std::string_view StateOf(const MemberState& member) {
  return member.healthy ? "UP" : member.linked ? "STARTING" : "DOWN";
}

std::string MemberJson(const MemberState& member) {
  const MemberAddress& at = member.address;
  return fmt::format(R"({{"ip":{},"port":{},"address":{},"state":"{}","extendInfo":{{"name":{},"version":"{}"}}}})",
                     JsonString(at.host), at.port, JsonString(JoinHostPort(at.host, at.port)), StateOf(member),
                     JsonString(at.name), kNacosVersion);
}

MemberState Self(const Peers& peers) {
  const std::vector<MemberState> members = peers.Members();
  return *std::ranges::find_if(members, &MemberState::self);
}

HttpResponse MemberList(const Peers& peers, const HttpCall& call) {
  std::vector<std::string> items;
  for (const MemberState& member : peers.Members()) {
    const std::string address = JoinHostPort(member.address.host, member.address.port);
    if (address.starts_with(call.Param("address", call.Param("keyword"))) &&
        EqualsIgnoreCase(call.Param("state", StateOf(member)), StateOf(member))) {
      items.push_back(MemberJson(member));
    }
  }
  return Enveloped(call, fmt::format("[{}]", fmt::join(items, ",")));
}

HttpResponse ServerState(const Peers& peers, auth::Mode mode, const HttpCall& call) {
  return BareInV1(
      call, fmt::format(
                R"({{"version":"{}","knacos_version":"{}","startup_mode":"{}","server_port":"{}","auth_enabled":"{}",)"
                R"("login_page_enabled":"{}","auth_system_type":"nacos","auth_admin_request":"false"}})",
                kNacosVersion, Version(), peers.Members().size() > 1 ? "cluster" : "standalone",
                Self(peers).address.port, mode == auth::Mode::kOn, mode != auth::Mode::kOff));
}

HttpResponse Connections(const RpcRouter& rpc) {
  std::vector<std::string> items;
  for (const SessionPtr& session : rpc.Sessions()) {
    const SessionInfo& info = session->info();
    std::vector<std::string> labels;
    for (const auto& [name, value] : info.labels) labels.push_back(JsonString(name) + ":" + JsonString(value));
    items.push_back(
        fmt::format(R"("{0}":{{"metaInfo":{{"connectionId":"{0}","connectType":"GRPC","clientIp":{1},"remoteIp":"{2}",)"
                    R"("remotePort":{3},"version":{4},"appName":{5},"labels":{{{6}}}}}}})",
                    info.id, JsonString(info.client_ip), info.remote_ip, info.remote_port, JsonString(info.version),
                    JsonString(info.Label("AppName")), fmt::join(labels, ",")));
  }
  return ResultAnswer(fmt::format("{{{}}}", fmt::join(items, ",")));
}

// Moves the connection that `connectionId` names, or all but `count` of them.
Result<HttpResponse> MoveConnections(const RpcRouter& rpc, const HttpCall& call) {
  const std::string_view target = call.Param("redirectAddress");
  const size_t colon = target.rfind(':');
  const int port = colon == std::string_view::npos ? 0 : ParseNumber<uint16_t>(target.substr(colon + 1)).value_or(0);
  if (!target.empty() && port == 0) return Status::Invalid("Param 'redirectAddress' is illegal, it must be host:port.");
  std::vector<SessionPtr> moved = rpc.Sessions();
  if (call.path().ends_with("Client")) {
    KNACOS_ASSIGN_OR_RETURN(const std::string_view id, call.Required("connectionId"));
    std::erase_if(moved, [id](const SessionPtr& session) { return session->info().id != id; });
    if (moved.empty()) return Status::NotFound("This member has no such connection.");
  } else {
    KNACOS_ASSIGN_OR_RETURN(const int64_t kept, call.Int("count", 0, INT32_MAX));
    moved.resize(std::max<int64_t>(std::ssize(moved) - kept, 0));
  }
  for (const SessionPtr& session : moved) session->Move(std::string(target.substr(0, colon)), port);
  auth::Audit(call.principal().name(), call.client_ip(), "connections_move", std::to_string(moved.size()));
  return ResultAnswer(R"("success")");
}

Result<HttpResponse> SetLogLevel(const HttpCall& call) {
  KNACOS_ASSIGN_OR_RETURN(const std::string_view given, call.Required("logLevel"));
  std::string level(given);
  std::ranges::transform(level, level.begin(), [](unsigned char c) { return std::tolower(c); });
  auth::Audit(call.principal().name(), call.client_ip(), "log_level", level);
  KNACOS_RETURN_IF_ERROR(log::SetLevel(level));
  return Enveloped(call, R"("ok")");
}

}  // namespace

void AddCoreRoutes(HttpRouter& http, RpcRouter& rpc, Peers& peers) {
  const auto get = [&http](Access access, std::initializer_list<std::string_view> paths,
                           const HttpRouter::Handler& handler) {
    http.Add({"GET", "", "", "server_state", access}, paths, handler);
  };
  // The client ports open only once the member is ready, so an answer is the proof.
  get(Access::kPublic, {"/v1/console/health/liveness", "/v1/console/health/readiness"},
      [](HttpCall&) { return TextAnswer("OK"); });
  get(Access::kPublic,
      {"/v2/console/health/liveness", "/v2/console/health/readiness", "/v3/admin/core/state/liveness",
       "/v3/admin/core/state/readiness"},
      [](HttpCall&) { return ResultAnswer(R"("ok")"); });
  get(Access::kPublic,
      {"/v1/ns/operator/metrics", "/v1/ns/ops/metrics", "/v2/ns/operator/metrics", "/v3/admin/ns/ops/metrics"},
      [](HttpCall& call) { return BareInV1(call, R"({"status":"UP"})"); });
  get(Access::kPublic, {"/v1/console/server/state", "/v3/admin/core/state"},
      [&peers, &gate = http.context().gate](HttpCall& call) { return ServerState(peers, gate.mode(), call); });
  get(Access::kManage,
      {"/v1/ns/operator/switches", "/v1/ns/ops/switches", "/v2/ns/operator/switches", "/v3/admin/ns/ops/switches"},
      [](HttpCall& call) {
        return BareInV1(
            call, R"({"clientBeatInterval":5000,"defaultPushCacheMillis":10000,"checkTimes":3,"distroEnabled":true,)"
                  R"("healthCheckEnabled":true,"pushEnabled":true,"lightBeatEnabled":true})");
      });

  get(Access::kAdmin, {"/v1/core/cluster/nodes", "/v2/core/cluster/node/list", "/v3/admin/core/cluster/node/list"},
      [&peers](HttpCall& call) { return MemberList(peers, call); });
  get(Access::kAdmin, {"/v1/core/cluster/self", "/v2/core/cluster/node/self", "/v3/admin/core/cluster/node/self"},
      [&peers](HttpCall& call) { return Enveloped(call, MemberJson(Self(peers))); });
  get(Access::kAdmin, {"/v1/core/cluster/health", "/v2/core/cluster/node/self/health"},
      [&peers](HttpCall& call) { return Enveloped(call, JsonString(StateOf(Self(peers)))); });
  get(Access::kAdmin, {"/v2/core/loader/current", "/v3/admin/core/loader/current"},
      [&rpc](HttpCall&) { return Connections(rpc); });

  const auto move = [&rpc](HttpCall& call) { return MoveConnections(rpc, call); };
  http.Add({"GET", "", "", "connections_move"}, {"/v2/core/loader/reloadClient", "/v2/core/loader/reloadCurrent"},
           move);
  http.Add({"POST", "", "", "connections_move"},
           {"/v3/admin/core/loader/reloadClient", "/v3/admin/core/loader/reloadCurrent"}, move);
  http.Add({"PUT", "", "", "log_level"}, {"/v1/ns/operator/log", "/v1/core/ops/log", "/v3/admin/ns/ops/log"},
           SetLogLevel);
}

}  // namespace knacos::api
