#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "registry/transport/peers.h"

namespace knacos {

// Asks every other member that is linked, and calls `done` with the answers of those that gave one: at once if there
// is nobody to ask, and otherwise on an event loop.
inline void Gather(Peers& peers, std::string_view method, const std::string& request,
                   std::function<void(std::vector<std::string>)> done) {
  struct Progress {
    std::mutex mutex;
    size_t waiting = 0;
    std::vector<std::string> answers;
    std::function<void(std::vector<std::string>)> done;
  };
  std::vector<MemberState> members = peers.Members();
  std::erase_if(members, [](const MemberState& member) { return member.self || !member.linked; });
  if (members.empty()) return done({});
  const auto progress = std::make_shared<Progress>();
  progress->waiting = members.size();
  progress->done = std::move(done);
  for (const MemberState& member : members) {
    peers.Call(member.address.name, method, request, 2s, Peers::Path::kLink, [progress](Result<std::string> answer) {
      std::unique_lock lock(progress->mutex);
      if (answer.ok()) progress->answers.push_back(*std::move(answer));
      if (--progress->waiting > 0) return;
      lock.unlock();
      progress->done(std::move(progress->answers));
    });
  }
}

}  // namespace knacos
