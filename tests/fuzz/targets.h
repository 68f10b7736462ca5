#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

// Each target gives any bytes to one of our parsers, and throws if a property of the result does not hold. libFuzzer
// runs them (scripts/fuzz), and so does replay_test.cc, on the files in inputs/<name>/.
namespace knacos::fuzz {

inline void Require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

void Annotations(std::string_view input);
void Archive(std::string_view input);
void Backup(std::string_view input);
void Form(std::string_view input);
void Payload(std::string_view input);
void Peer(std::string_view input);
void PollList(std::string_view input);

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"annotations", Annotations},
    {"archive", Archive},
    {"backup", Backup},
    {"form", Form},
    {"payload", Payload},
    {"peer", Peer},
    {"poll_list", PollList},
});

}  // namespace knacos::fuzz
