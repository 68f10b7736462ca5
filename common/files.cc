#include "common/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace knacos {
namespace {

Status Failure(std::string_view verb, const std::string& path, int error) {
  return {error == ENOENT ? Status::Code::kNotFound : Status::Code::kUnavailable,
          fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(error))};
}

}  // namespace

Result<std::string> ReadFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return Failure("read", path, errno);
  std::string content;
  std::array<char, 16384> block{};
  ssize_t count = 0;
  while ((count = read(file, block.data(), block.size())) > 0) content.append(block.data(), count);
  const int error = errno;
  close(file);
  if (count < 0) return Failure("read", path, error);
  return content;
}

Result<std::string> CreateFileOnce(const std::string& path, std::string_view content) {
  if (access(path.c_str(), F_OK) == 0) return ReadFile(path);
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return Failure("write", path, errno);
  errno = ENOSPC;  // What a short write means.
  const bool placed = write(file, content.data(), content.size()) == std::ssize(content) && fsync(file) == 0 &&
                      (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  close(file);
  unlink(draft.c_str());
  if (!placed) return Failure("write", path, error);
  return ReadFile(path);
}

Result<std::optional<std::string>> ReadSecret(const std::string& variable) {
  if (const char* value = std::getenv(variable.c_str()); value != nullptr && *value != '\0') return std::string(value);
  const char* path = std::getenv((variable + "_FILE").c_str());
  if (path == nullptr || *path == '\0') return std::nullopt;
  KNACOS_ASSIGN_OR_RETURN(std::string secret, ReadFile(path));
  if (secret.starts_with("\xEF\xBB\xBF")) secret.erase(0, 3);
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  if (secret.empty()) return Status::Invalid(fmt::format("{}_FILE names {}, which is empty", variable, path));
  return secret;
}

}  // namespace knacos
