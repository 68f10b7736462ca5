#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "common/executor.h"
#include "registry/cluster/node.h"
#include "registry/naming/pod_sink.h"
#include "registry/transport/links.h"

namespace knacos {
class Metrics;
}

namespace knacos::directory {

class DirectoryMetrics;

// The naming core in a running process. One writer at a time changes it, on whichever thread has the change, and then
// carries out the effects. Readers share immutable views. Thread-safe.
class Directory final : public Peers, public naming::PodSink, private Links::Listener {
 public:
  struct Listing {
    naming::ViewPtr view;
    WallMillis ref_time = 0;  // For lastRefTime.
    bool withheld = false;    // A cold start is under way, and this list may be incomplete.
  };

  // Each is set before Start(), and runs outside the lock.
  struct Hooks {
    std::function<void(const naming::ServiceKey&, bool exists)> on_existence;
    std::function<void(naming::Catalog::Orphan)> on_orphan;
  };

  using WriteDone = std::function<void(Result<naming::RegistrationPtr>)>;

  Directory(const cluster::Node::Options& options, std::string name, const Clock& clock, Executor& timers, Links& links,
            Metrics& metrics);
  ~Directory() override;

  Hooks& hooks() { return hooks_; }
  void Start();

  // Every member, this one included.
  void SetMembers(std::vector<MemberAddress> members);

  // Runs `change` as the one writer, and returns what it returns.
  template <typename Change>
  auto Write(const Change& change) {
    const Writer writer(*this);
    return change(node_);
  }

  template <typename Look>
  auto Read(const Look& look) const {
    const std::shared_lock lock(mutex_);
    return look(node_);
  }

  // Always local.
  Listing List(const naming::ServiceKey& key);

  // Forwards the write to its owner, once, and takes it here if that fails. Calls `done` then or on a loop. By then
  // this member lists the result.
  void Route(naming::AddressWrite write, WriteDone done);

  std::vector<MemberState> Members() const override;
  void Call(const std::string& member, std::string_view method, std::string request, Duration timeout, Path path,
            Reply done) override;
  void Handle(std::string method, Handler handler) override { links_.Handle(std::move(method), std::move(handler)); }
  void OnMembersChanged(std::function<void(const std::vector<MemberState>&)> observer) override {
    member_observers_.push_back(std::move(observer));
  }

  void UpdatePod(naming::Pod pod) override;
  void RemovePod(const std::string& uid) override;

 private:
  // Holds the lock, and carries out the effects once it has let go.
  class Writer {
   public:
    explicit Writer(Directory& directory) : directory_(directory) { directory.mutex_.lock(); }
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer() { directory_.UnlockAndAct(); }

   private:
    Directory& directory_;
  };

  void OnLink(const std::string& member, LinkEvent event) override;
  void OnMessage(const std::string& member, std::string_view bytes) override;

  void UnlockAndAct();
  void ScheduleRound(MonoTime due);
  void NoticeClusterChanges();
  void AnnounceClusterChanges();
  void TakeForwarded(std::string_view request, const Reply& reply);

  const Clock& clock_;
  Executor& timers_;
  Links& links_;
  Hooks hooks_;
  std::vector<std::function<void(const std::vector<MemberState>&)>> member_observers_;

  mutable std::shared_mutex mutex_;
  cluster::Node node_;                   // Guarded by `mutex_`.
  std::optional<MonoTime> round_timer_;  // Guarded by `mutex_`.
  const std::unique_ptr<DirectoryMetrics> metrics_;

  std::atomic<bool> announcement_posted_ = false;
  std::vector<MemberState> announced_;  // Used on the timers' loop.
};

}  // namespace knacos::directory
