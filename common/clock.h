#pragma once

#include <chrono>
#include <cstdint>

namespace knacos {

using namespace std::chrono_literals;

using Duration = std::chrono::steady_clock::duration;
using MonoTime = std::chrono::steady_clock::time_point;

// Milliseconds since the Unix epoch. Members' clocks may differ, and may step.
using WallMillis = int64_t;

constexpr int64_t ToMillis(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}
constexpr double ToSeconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

class Clock {
 public:
  virtual ~Clock() = default;
  virtual MonoTime Now() const = 0;
  virtual WallMillis Wall() const = 0;
};

class SystemClock final : public Clock {
 public:
  MonoTime Now() const override { return std::chrono::steady_clock::now(); }
  WallMillis Wall() const override { return ToMillis(std::chrono::system_clock::now().time_since_epoch()); }
};

// Moves only when told to. Not thread-safe.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(WallMillis start = 1'800'000'000'000) : start_(start) {}
  MonoTime Now() const override { return MonoTime(1h) + elapsed_; }
  WallMillis Wall() const override { return start_ + ToMillis(elapsed_); }
  void Advance(Duration by) { elapsed_ += by; }

 private:
  WallMillis start_;
  Duration elapsed_{};
};

}  // namespace knacos
