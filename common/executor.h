#pragma once

#include <functional>

#include "common/clock.h"

namespace knacos {

using Task = std::function<void()>;

// An event loop. It runs tasks one at a time, and they must not block. Callable from any thread; a task never runs
// inside the call that queued it. Tasks still waiting when the loop stops are destroyed unrun.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void Post(Task task) = 0;
  virtual void After(Duration delay, Task task) = 0;

  // Runs `task` until the loop stops, with `period` between one run and the next.
  void Every(Duration period, Task task) {
    After(period, [this, period, task = std::move(task)]() mutable {
      task();
      Every(period, std::move(task));
    });
  }
};

}  // namespace knacos
