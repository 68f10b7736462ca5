#pragma once

#include <functional>
#include <stop_token>

#include "common/clock.h"
#include "common/status.h"
#include "kube/client.h"
#include "kube/object.h"

namespace knacos::kube {

// Told of every object in a selection, and then of every change, on one thread.
class ObjectSink {
 public:
  virtual ~ObjectSink() = default;

  // A list that began may be abandoned for another. Only a completed one says that an object is gone.
  virtual void ListBegan() = 0;
  virtual void Listed(const Json& object) = 0;
  virtual void ListCompleted() = 0;

  virtual void Changed(const Json& object) = 0;
  virtual void Deleted(const Json& object) = 0;

  // A list or a watch failed, and will be tried again. Called with an ok status once it works again.
  virtual void HealthChanged(const Status& status) = 0;
};

// Lists and watches until `stop` is requested: resumes a watch that ends, lists again when its version has expired,
// and backs off from failures, of which it logs each new one.
void Reflect(Client& client, const Selection& selection, ObjectSink& sink, const Clock& clock,
             const std::stop_token& stop, const std::function<void(Duration, const std::stop_token&)>& sleep = Sleep);

}  // namespace knacos::kube
