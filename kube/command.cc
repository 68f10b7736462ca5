#include "kube/command.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>
#include <utility>

#include "common/clock.h"

namespace knacos::kube {
namespace {

constexpr Duration kPluginTimeout = 1min;
constexpr size_t kMaxPluginOutput = size_t{1} << 20;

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

}  // namespace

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

}  // namespace knacos::kube
