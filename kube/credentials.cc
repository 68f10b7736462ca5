#include "kube/credentials.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <limits>
#include <system_error>

#include "common/files.h"
#include "common/text.h"
#include "kube/object.h"

namespace knacos::kube {
namespace {

constexpr Duration kTokenPeriod = 1min;
constexpr Duration kCertificatePeriod = 5min;
constexpr Duration kPluginTimeout = 1min;
constexpr size_t kMaxPluginOutput = size_t{1} << 20;

Status Reread(const TextOrFile& source, std::string& value) {
  if (source.file.empty()) return {};
  const Result<std::string> text = ReadFile(source.file);
  if (text.ok() && !Trim(*text).empty()) value = Trim(*text);
  if (!value.empty()) return {};
  return text.ok() ? Status::Invalid(source.file + " is empty") : text.status();
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Nullopt if the writer takes too long or says too much.
std::optional<std::string> ReadToEnd(int pipe, const std::stop_token& stop) {
  const MonoTime deadline = std::chrono::steady_clock::now() + kPluginTimeout;
  std::string output;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline && output.size() < kMaxPluginOutput) {
    pollfd readable{.fd = pipe, .events = POLLIN};
    if (poll(&readable, 1, /*timeout=*/100) <= 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count <= 0) return output;
    output.append(buffer.data(), count);
  }
  return std::nullopt;
}

// The command's standard output. Its standard error is ours.
Result<std::string> RunCommand(std::vector<std::string> args, const std::map<std::string, std::string>& extra_env,
                               const std::stop_token& stop) {
  std::vector<std::string> env;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (!extra_env.contains(text.substr(0, text.find('=')))) env.push_back(text);
  }
  for (const auto& [name, value] : extra_env) env.push_back(fmt::format("{}={}", name, value));

  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return Status::Unavailable(std::generic_category().message(errno));
  const absl::Cleanup close_pipe = [&pipe] { close(pipe[0]); };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, args[0].c_str(), &actions, nullptr, Pointers(args).data(), Pointers(env).data());
  posix_spawn_file_actions_destroy(&actions);
  close(pipe[1]);
  if (error != 0) return Status::Denied(std::generic_category().message(error));

  std::optional<std::string> output = ReadToEnd(pipe[0], stop);
  if (!output) kill(child, SIGKILL);
  int outcome = 0;
  waitpid(child, &outcome, 0);
  if (!output) return Status::Unavailable("it did not finish");
  if (outcome != 0) return Status::Denied(fmt::format("it ended with status {}", WEXITSTATUS(outcome)));
  return *std::move(output);
}

}  // namespace

Credentials::Credentials(const Config& config, const Clock& clock)
    : config_(config),
      clock_(clock),
      token_(Trim(config.token.text)),
      options_{.ca = config.ca.text,
               .certificate = config.certificate.text,
               .key = config.key.text,
               .server_name = config.tls_server_name,
               .skip_verification = config.insecure_skip_tls_verify,
               .proxy_url = config.proxy_url} {}

Status Credentials::ReadFiles() {
  const MonoTime now = clock_.Now();
  if (now >= token_due_) {
    KNACOS_RETURN_IF_ERROR(Reread(config_.token, token_));
    token_due_ = now + kTokenPeriod;
  }
  if (now >= certificates_due_) {
    KNACOS_RETURN_IF_ERROR(Reread(config_.ca, options_.ca));
    KNACOS_RETURN_IF_ERROR(Reread(config_.certificate, options_.certificate));
    KNACOS_RETURN_IF_ERROR(Reread(config_.key, options_.key));
    certificates_due_ = now + kCertificatePeriod;
  }
  return {};
}

Status Credentials::Refresh(const std::stop_token& stop) {
  KNACOS_RETURN_IF_ERROR(ReadFiles());
  if (!config_.exec || clock_.Wall() < plugin_due_) return {};
  const Status ran = RunPlugin(*config_.exec, stop);
  if (ran.ok()) return {};
  return {ran.code(), fmt::format("the credential plugin {} failed: {}", config_.exec->command, ran.message())};
}

void Credentials::Invalidate() {
  token_due_ = certificates_due_ = MonoTime::min();
  plugin_due_ = 0;
}

Status Credentials::RunPlugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  Json info = {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (plugin.provide_cluster_info) {
    info["spec"]["cluster"] = {{"server", config_.server},
                               {"tls-server-name", config_.tls_server_name},
                               {"insecure-skip-tls-verify", config_.insecure_skip_tls_verify},
                               {"certificate-authority-data", absl::Base64Escape(options_.ca)},
                               {"proxy-url", config_.proxy_url}};
  }
  std::map<std::string, std::string> env = plugin.env;
  env["KUBERNETES_EXEC_INFO"] = ToText(info);
  std::vector<std::string> args = plugin.args;
  args.insert(args.begin(), plugin.command);
  KNACOS_ASSIGN_OR_RETURN(const std::string output, RunCommand(std::move(args), env, stop));

  const Json credential = FromText(output);
  const std::string& token = TextField(credential, {"status", "token"});
  const std::string& certificate = TextField(credential, {"status", "clientCertificateData"});
  const std::string& key = TextField(credential, {"status", "clientKeyData"});
  if (token.empty() && (certificate.empty() || key.empty())) {
    return Status::Denied("it printed no ExecCredential with a token, or with a certificate and its key");
  }
  token_ = token;
  if (!certificate.empty()) {
    options_.certificate = certificate;
    options_.key = key;
  }
  plugin_due_ = ParseTime(TextField(credential, {"status", "expirationTimestamp"}))
                    .value_or(std::numeric_limits<WallMillis>::max());
  return {};
}

}  // namespace knacos::kube
