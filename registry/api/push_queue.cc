#include "registry/api/push_queue.h"

#include <algorithm>

namespace knacos::api {

void PushQueue::Mark(std::string topic, Session::PushBuilder build, Task on_ack) {
  uint64_t& id = ids_[topic];
  // A topic that has never gone out keeps its place in the queue.
  if (const auto unsent = waiting_.find(id); unsent == waiting_.end() || unsent->second.attempts > 0) {
    waiting_.erase(id);
    sent_.erase(id);
    id = next_id_++;
  }
  waiting_[id] = {.topic = std::move(topic), .build = std::move(build), .on_ack = std::move(on_ack)};
}

std::optional<PushQueue::Attempt> PushQueue::Take(MonoTime now) {
  if (waiting_.empty()) return std::nullopt;
  auto& [id, entry] = *sent_.insert(waiting_.extract(waiting_.begin())).position;
  entry.attempts = std::min(entry.attempts + 1, 10);
  entry.retry_at = now + 3s * entry.attempts;
  return Attempt{id, entry.build, entry.attempts > 1};
}

Task PushQueue::Finish(uint64_t request_id) {
  auto node = sent_.extract(request_id);
  if (node.empty()) node = waiting_.extract(request_id);
  if (node.empty()) return {};
  ids_.erase(node.mapped().topic);
  return std::move(node.mapped().on_ack);
}

void PushQueue::Expire(MonoTime now) {
  for (auto it = sent_.begin(); it != sent_.end();) {
    const auto current = it++;
    if (current->second.retry_at <= now) waiting_.insert(sent_.extract(current));
  }
}

void PushQueue::AddTo(PushBacklog& total) const {
  for (const auto& [topic, id] : ids_) {
    if (topic.starts_with("naming")) ++total.naming;
    if (topic.starts_with("config")) ++total.config;
  }
}

}  // namespace knacos::api
