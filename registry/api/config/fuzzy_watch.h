#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "registry/api/rpc_router.h"
#include "registry/config/centre.h"

namespace knacos::api::cs {

// Watching for configs whose names match a pattern to be created or deleted. Thread-safe.
//
// Every push says what is true when it is sent, so it does not matter in which order a sync and a change arrive.
class FuzzyWatches {
 public:
  // Adds the message. `centre` must outlive this, and this must outlive the loops.
  FuzzyWatches(config::Centre& centre, RpcRouter& rpc);

 private:
  struct Watch;
  using WatchPtr = std::shared_ptr<const Watch>;

  Result<RpcReply> Serve(const RpcCall& call);
  Status Keep(const WatchPtr& watch);
  void Synchronise(const WatchPtr& watch, const std::vector<config::Key>& keys, bool initial) const;
  void OnCreatedOrDeleted(const config::Key& key);
  bool Exists(const config::Key& key) const;

  config::Centre& centre_;
  std::mutex mutex_;
  std::map<uint64_t, std::map<std::string, WatchPtr, std::less<>>> by_session_and_pattern_;
};

}  // namespace knacos::api::cs
