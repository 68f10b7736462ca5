#include "registry/probes/prober.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <errmsg.h>
#include <mysql.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/http_client/transport.h"
#include "common/log.h"
#include "common/text.h"

namespace knacos::probes {
namespace {

using naming::HealthChecker;
using naming::Probe;
using Outcome = Probe::Outcome;

constexpr unsigned kPatienceSeconds = 1;

Outcome CheckTcp(const addrinfo& target) {
  const int socket_fd = socket(target.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket_fd < 0) return Outcome::kDoubtful;
  const absl::Cleanup closer = [socket_fd] { close(socket_fd); };
  const timeval patience{.tv_sec = kPatienceSeconds};
  setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);  // Linux applies it to connect() too.
  if (connect(socket_fd, target.ai_addr, target.ai_addrlen) == 0) return Outcome::kPassed;
  return errno == ECONNREFUSED ? Outcome::kFailed : Outcome::kDoubtful;
}

Outcome CheckMysql(const Probe& probe, const std::string& ip) {
  // The query with which Nacos's users ask whether a server is the primary.
  constexpr std::string_view kReadOnlyQuery = "show global variables where variable_name='read_only'";
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql(mysql_init(nullptr), mysql_close);
  if (!mysql) return Outcome::kDoubtful;
  const unsigned off = 0;
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  mysql_options(mysql.get(), MYSQL_OPT_LOCAL_INFILE, &off);  // Or the target could ask for our files.
  mysql_options(mysql.get(), MYSQL_OPT_PROTOCOL, &tcp);
  for (const auto timeout : {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_options(mysql.get(), timeout, &kPatienceSeconds);
  }
  const HealthChecker& checker = probe.checker;
  if (mysql_real_connect(mysql.get(), ip.c_str(), checker.user.c_str(), checker.password.c_str(), nullptr, probe.port,
                         nullptr, 0) == nullptr ||
      mysql_query(mysql.get(), checker.command.empty() ? "select 1" : checker.command.c_str()) != 0) {
    const unsigned error = mysql_errno(mysql.get());
    return error == CR_SERVER_LOST || error == CR_CONNECTION_ERROR ? Outcome::kDoubtful : Outcome::kFailed;
  }
  if (checker.command != kReadOnlyQuery) return Outcome::kPassed;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(mysql.get()),
                                                                        mysql_free_result);
  char* const* row = result && mysql_num_fields(result.get()) == 2 ? mysql_fetch_row(result.get()) : nullptr;
  return row != nullptr && row[1] != nullptr && std::string_view(row[1]) == "OFF" ? Outcome::kPassed
                                                                                  : Outcome::kDoubtful;
}

}  // namespace

bool IsLinkLocal(const std::string& ip) {
  in6_addr address{};
  const std::string unscoped = ip.substr(0, ip.find('%'));
  if (inet_pton(AF_INET6, unscoped.c_str(), &address) != 1 &&
      inet_pton(AF_INET6, ("::ffff:" + unscoped).c_str(), &address) != 1) {
    return false;
  }
  return IN6_IS_ADDR_LINKLOCAL(&address) ||
         (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 169 && address.s6_addr[13] == 254);
}

Prober::Prober(bool allow_link_local)
    : allow_link_local_(allow_link_local), http_(*http_client::NewTransport({.keep_alive = false})) {}

Prober::~Prober() = default;

Outcome Prober::Run(const Probe& probe) const {
  // The name is looked up once, so the address that is judged is the one that is used.
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* target = nullptr;
  if (getaddrinfo(probe.host.c_str(), std::to_string(probe.port).c_str(), &hints, &target) != 0)
    return Outcome::kDoubtful;
  const absl::Cleanup freer = [target] { freeaddrinfo(target); };
  std::array<char, NI_MAXHOST> text{};
  if (getnameinfo(target->ai_addr, target->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return Outcome::kDoubtful;
  }
  const std::string ip = text.data();
  if (!allow_link_local_ && IsLinkLocal(ip)) {
    log::Debug("not probing {}: it is link-local, and --probe-link-local is off", probe.host);
    return Outcome::kFailed;
  }
  switch (probe.checker.type) {
    case HealthChecker::Type::kHttp:
      return CheckHttp(probe, ip);
    case HealthChecker::Type::kMysql:
      return CheckMysql(probe, ip);
    default:
      return CheckTcp(*target);
  }
}

Outcome Prober::CheckHttp(const Probe& probe, const std::string& ip) const {
  const HealthChecker& checker = probe.checker;
  http_client::Request request{.origin = "http://" + JoinHostPort(ip, probe.port),
                               .target = checker.path.starts_with('/') ? checker.path : "/" + checker.path,
                               .headers = {{"host", JoinHostPort(probe.host, probe.port)}},
                               .timeout = std::chrono::seconds(kPatienceSeconds)};
  for (const std::string_view header : Split(checker.headers, '|')) {
    const size_t colon = header.find(':');
    if (colon == std::string_view::npos) continue;
    request.headers[absl::AsciiStrToLower(std::string(Trim(header.substr(0, colon))))] = Trim(header.substr(colon + 1));
  }
  const Result<http_client::Response> response = http_->Fetch(std::move(request));
  if (!response.ok()) return Outcome::kDoubtful;
  if (response->status == checker.expected_status) return Outcome::kPassed;
  return response->status == 503 || response->status == 302 ? Outcome::kDoubtful : Outcome::kFailed;
}

}  // namespace knacos::probes
