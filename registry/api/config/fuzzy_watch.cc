#include "registry/api/config/fuzzy_watch.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "common/json_text.h"
#include "common/text.h"
#include "registry/api/config/requests.h"

namespace knacos::api::cs {
namespace {

constexpr size_t kMaxPatterns = 20;
constexpr size_t kMaxPatternSize = 512;
constexpr size_t kSyncBatchSize = 20;
constexpr int kTooManyPatterns = 50310;

// `namespace>>group>>dataId`. The views are of `pattern`.
Result<config::Query> ParseWatchPattern(std::string_view pattern) {
  const Status malformed = Status::Invalid("groupKeyPattern must have the form namespace>>group>>dataId");
  if (pattern.size() > kMaxPatternSize) return malformed;
  const std::vector<std::string_view> parts = Split(pattern, '>');
  if (parts.size() != 5 || !parts[1].empty() || !parts[3].empty() || parts[2].empty() || parts[4].empty())
    return malformed;
  KNACOS_ASSIGN_OR_RETURN(const std::string_view namespace_id, config::CheckNamespaceId(parts[0]));
  return config::Query{.namespace_id = namespace_id, .group = parts[2], .data_id = parts[4], .fuzzy = true};
}

Push SyncPush(std::string_view pattern, std::string_view sync_type, const std::vector<std::string>& contexts,
              size_t batch, size_t batches) {
  return {"ConfigFuzzyWatchSyncRequest",
          fmt::format(R"("module":"config","groupKeyPattern":{},"syncType":"{}","contexts":[{}],)"
                      R"("currentBatch":{},"totalBatch":{})",
                      JsonString(pattern), sync_type, fmt::join(contexts, ","), batch, batches)};
}

}  // namespace

struct FuzzyWatches::Watch {
  bool Covers(const config::Key& key) const {
    return query.MatchesName(key) && Permit(principal, auth::Action::kRead, key).ok();
  }

  SessionPtr session;
  Principal principal;
  std::string pattern;
  config::Query query;  // Views of `pattern`.
};

FuzzyWatches::FuzzyWatches(config::Centre& centre, RpcRouter& rpc) : centre_(centre) {
  rpc.AddAbility("fuzzyWatch");
  rpc.Add({"ConfigFuzzyWatchRequest", "ConfigFuzzyWatchResponse", "config_fuzzy_watch", Access::kClient},
          [this](const RpcCall& call) { return Serve(call); });
  rpc.OnSessionEnd([this](const SessionPtr& session, Session::Ending) {
    const std::lock_guard lock(mutex_);
    by_session_and_pattern_.erase(session->info().number);
  });
  centre_.OnCreatedOrDeleted([this](const config::Key& key) { OnCreatedOrDeleted(key); });
}

Result<RpcReply> FuzzyWatches::Serve(const RpcCall& call) {
  const auto watch = std::make_shared<Watch>(Watch{call.session, call.principal, call.body["groupKeyPattern"].Text()});
  KNACOS_ASSIGN_OR_RETURN(watch->query, ParseWatchPattern(watch->pattern));
  const auto cancel = [&] {
    const std::lock_guard lock(mutex_);
    by_session_and_pattern_[call.session->info().number].erase(watch->pattern);
  };
  const std::string_view watch_type = call.body["watchType"].String();
  if (watch_type == "CANCEL_WATCH") {
    cancel();
    return RpcReply();
  }
  if (watch_type != "WATCH") return Status::Invalid("watchType must be WATCH or CANCEL_WATCH");

  absl::flat_hash_set<config::Key> received;
  KNACOS_RETURN_IF_ERROR(call.body["receivedGroupKeys"].ForEachItem([&](JsonView item) {
    const std::vector<std::string_view> parts = Split(item.String(), '+');
    if (parts.size() != 3) return Status();
    Result<config::Key> key = config::Key::Make(parts[2], parts[1], parts[0]);
    if (key.ok() && watch->Covers(*key)) received.insert(*std::move(key));
    return Status();
  }));
  KNACOS_RETURN_IF_ERROR(Keep(watch));  // Before the search, so that no change falls between the two.
  const auto matches = PermittedSearch(centre_, call.principal, watch->query);
  if (!matches.ok()) {
    cancel();
    return matches.status();
  }
  std::vector<config::Key> differing;
  for (const config::EntryPtr& entry : *matches) {
    if (received.erase(entry->key) == 0) differing.push_back(entry->key);
  }
  differing.insert(differing.end(), received.begin(), received.end());
  Synchronise(watch, differing, call.body["initializing"].Bool().value_or(false));
  return RpcReply();
}

Status FuzzyWatches::Keep(const WatchPtr& watch) {
  const std::lock_guard lock(mutex_);
  auto& watches = by_session_and_pattern_[watch->session->info().number];
  if (watches.size() >= kMaxPatterns && !watches.contains(watch->pattern)) {
    return Status::TooLarge(fmt::format("a connection may watch at most {} patterns", kMaxPatterns))
        .WithNacosCode(kTooManyPatterns);
  }
  watches[watch->pattern] = watch;
  return {};
}

void FuzzyWatches::Synchronise(const WatchPtr& watch, const std::vector<config::Key>& keys, bool initial) const {
  // Held weakly, so that a watch that was cancelled or replaced sends nothing more.
  const std::weak_ptr weak(watch);
  const size_t batches = (keys.size() + kSyncBatchSize - 1) / kSyncBatchSize;
  const auto unacknowledged = std::make_shared<size_t>(batches + 1);  // Used on the session's loop only.
  const Task on_ack = [weak, unacknowledged, initial] {
    const WatchPtr live = weak.lock();
    if (--*unacknowledged > 0 || !initial || !live) return;
    live->session->Notify("config-sync/end/" + live->pattern, [pattern = live->pattern] {
      return SyncPush(pattern, "FINISH_FUZZY_WATCH_INIT_NOTIFY", {}, 0, 0);
    });
  };
  for (size_t batch = 1; batch <= batches; ++batch) {
    const auto part =
        std::span(keys).first(std::min(keys.size(), batch * kSyncBatchSize)).subspan((batch - 1) * kSyncBatchSize);
    const auto build = [this, weak, initial, batch, batches,
                        part = std::vector(part.begin(), part.end())]() -> std::optional<Push> {
      const WatchPtr live = weak.lock();
      if (!live) return std::nullopt;
      std::vector<std::string> contexts;
      for (const config::Key& key : part) {
        contexts.push_back(fmt::format(R"({{"groupKey":"{}","changedType":"{}"}})", GroupKey(key),
                                       Exists(key) ? "ADD_CONFIG" : "DELETE_CONFIG"));
      }
      return SyncPush(live->pattern, initial ? "FUZZY_WATCH_INIT_NOTIFY" : "FUZZY_WATCH_DIFF_SYNC_NOTIFY", contexts,
                      batch, batches);
    };
    watch->session->Notify(fmt::format("config-sync/{}/{}", batch, watch->pattern), build, on_ack);
  }
  on_ack();
}

void FuzzyWatches::OnCreatedOrDeleted(const config::Key& key) {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, watches] : by_session_and_pattern_) {
    const auto found = std::ranges::find_if(watches, [&key](const auto& item) { return item.second->Covers(key); });
    if (found == watches.end()) continue;
    found->second->session->Notify("config-exists/" + key.path(), [this, key] {
      return Push{"ConfigFuzzyWatchChangeNotifyRequest",
                  fmt::format(R"("module":"config","groupKey":"{}","changeType":"{}")", GroupKey(key),
                              Exists(key) ? "CONFIG_CHANGED" : "DELETE_CONFIG")};
    });
  }
}

bool FuzzyWatches::Exists(const config::Key& key) const {
  const config::EntryPtr entry = centre_.cache().Find(key);
  return entry && (entry->formal || !entry->unreadable.ok());
}

}  // namespace knacos::api::cs
