#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/clock.h"

namespace CLI {
class App;
}

namespace knacos {

// A program's settings. A setting `some-name` is read from the flag --some-name, else from KNACOS_SOME_NAME, else
// from the key `some-name` of the YAML file given as --config. A target's value at Add() is the default, and the
// target must outlive Parse().
class Flags {
 public:
  Flags(const std::string& program, const std::string& description);
  ~Flags();

  // Puts the settings added next under this heading in --help.
  void Section(std::string heading) { section_ = std::move(heading); }

  void Add(const std::string& name, std::string& target, const std::string& help,
           const std::vector<std::string>& choices = {});
  void Add(const std::string& name, std::vector<std::string>& target, const std::string& help);  // Comma-separated.
  void Add(const std::string& name, bool& target, const std::string& help);
  void Add(const std::string& name, int64_t& target, const std::string& help, int64_t min, int64_t max);
  void Add(const std::string& name, Duration& target, const std::string& help);      // 250ms, 20s, 5m, 1h, 30d.
  void AddBytes(const std::string& name, int64_t& target, const std::string& help);  // 4096, 64KiB, 10MiB.

  // Returns the exit status if the program should end now: 0 after --help or --version, and 2 after one line on
  // standard error that names the bad setting.
  [[nodiscard]] std::optional<int> Parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::string section_ = "Options";
  std::string config_file_;
};

}  // namespace knacos
