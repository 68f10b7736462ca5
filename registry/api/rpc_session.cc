#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/json_text.h"
#include "common/log.h"
#include "common/text.h"
#include "common/worker_pool.h"
#include "registry/api/failure_codes.h"
#include "registry/api/push_queue.h"
#include "registry/api/rpc_state.h"

namespace knacos::api {
namespace {

constexpr Duration kSilenceBeforeProbe = 20s;
constexpr Duration kProbePatience = 5s;
constexpr Duration kMovePatience = 5s;
// Setup travels on its own HTTP/2 stream, so a call may overtake it. Refusing that call would cost a reconnect.
constexpr Duration kSetupPatience = 500ms;
constexpr size_t kMaxCallsBeforeSetup = 16;
constexpr size_t kMaxLabels = 64;

constexpr int kNotRegistered = 301;
constexpr int kNoHandler = 302;
constexpr int kBadBody = 502;
constexpr std::string_view kErrorType = "ErrorResponse";

// A message that outlives the call that delivered it.
class KeptMessage {
 public:
  explicit KeptMessage(const RpcMessage& original) {
    const auto keep = [this](std::string_view text) { return std::string_view(texts_.emplace_back(text)); };
    for (const auto& [name, value] : original.headers) headers_.emplace_back(keep(name), keep(value));
    message_ = {keep(original.type), keep(original.body), keep(original.client_ip), headers_};
  }
  KeptMessage(const KeptMessage&) = delete;
  KeptMessage& operator=(const KeptMessage&) = delete;

  const RpcMessage& message() const { return message_; }

 private:
  std::deque<std::string> texts_;
  std::vector<RpcMessage::Header> headers_;
  RpcMessage message_;
};

auth::Credentials CredentialsOf(const RpcCall& call) {
  constexpr std::string_view kBearer = "Bearer ";
  const std::string_view remote_ip = call.session->info().remote_ip;
  std::string_view token = call.Header("accessToken");
  if (token.empty() && call.Header("Authorization").starts_with(kBearer)) {
    token = call.Header("Authorization").substr(kBearer.size());
  }
  if (!token.empty()) return {.token = token, .client_ip = remote_ip};
  return {.username = call.Header("username"), .password = call.Header("password"), .client_ip = remote_ip};
}

int ErrorCodeOf(const Status& failure) {
  if (failure.nacos_code() != 0) return failure.nacos_code();
  switch (failure.code()) {
    case Status::Code::kDenied:
      return 403;
    case Status::Code::kThrottled:
    case Status::Code::kUnavailable:
      return 503;
    case Status::Code::kConflict:
    case Status::Code::kUnsupported:
    case Status::Code::kInternal:
      return 500;
    default:
      return 400;
  }
}

}  // namespace

// One SDK connection: its setup, its calls, its pushes and its liveness.
class RpcSession final : public Session, public RpcListener, public std::enable_shared_from_this<RpcSession> {
 public:
  RpcSession(RpcRouter::State& router, std::shared_ptr<RpcConnection> connection)
      : router_(router), clock_(router.context.clock), connection_(std::move(connection)), heard_at_(clock_.Now()) {
    info_.number = router.next_number++;
    info_.remote_ip = connection_->remote_ip();
    info_.remote_port = connection_->remote_port();
    info_.id = fmt::format("{}_{}_{}", clock_.Wall(), info_.remote_ip, info_.remote_port);
  }

  const SessionInfo& info() const override { return info_; }
  Executor& loop() override { return connection_->loop(); }

  void Notify(std::string topic, PushBuilder build, Task on_ack) override {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    pushes_.Mark(std::move(topic), std::move(build), std::move(on_ack));
    if (!std::exchange(flush_posted_, true)) Later(0s, &RpcSession::FlushPushes);
  }

  void Move(std::string host, int port) override {
    if (moved_.exchange(true)) return;
    Push reset{"ConnectResetRequest", R"("module":"internal")"};
    if (!host.empty()) reset.fields += fmt::format(R"(,"serverIp":{},"serverPort":"{}")", JsonString(host), port);
    Notify("internal/reset", [reset] { return reset; }, {});
    Later(kMovePatience, &RpcSession::CloseNow);
  }

  void Close() override { Later(0s, &RpcSession::CloseNow); }

  void OnCall(RpcConnection::CallId id, const RpcMessage& request) override {
    heard_at_ = clock_.Now();
    if (request.type == "ServerCheckRequest") {
      return Send(id, "ServerCheckResponse",
                  {fmt::format(R"("connectionId":"{}","supportAbilityNegotiation":true)", info_.id)});
    }
    const auto found = router_.by_type.find(request.type);
    if (found == router_.by_type.end()) {
      return SendError(id, kNoHandler, fmt::format("no handler for the request type {}", request.type));
    }
    const Pending call{id, found->second, heard_at_};
    if (self_) return Authenticate(call, request);
    if (early_calls_.size() == kMaxCallsBeforeSetup) return RefuseUnregistered(id);
    if (early_calls_.empty()) Later(kSetupPatience, &RpcSession::ReleaseEarlyCalls);
    early_calls_.emplace_back(call, std::make_shared<KeptMessage>(request));
  }

  void OnStreamMessage(const RpcMessage& message) override {
    heard_at_ = clock_.Now();
    const Result<JsonView> body = JsonView::Parse(message.body);
    if (!body.ok()) return;
    if (message.type == "ConnectionSetupRequest") return SetUp(message, *body);
    // SDKs answer under the wrong type, or with `success` false, so only the id and the result code count.
    if ((*body)["resultCode"].Int() != 200) return;
    if (const Task on_ack = FinishPush((*body)["requestId"].Int().value_or(0))) on_ack();
  }

  void AddBacklogTo(PushBacklog& total) {
    const std::lock_guard lock(mutex_);
    pushes_.AddTo(total);
  }

  void OnWritable() override { FlushPushes(); }

  void OnClosed() override {
    PushQueue dropped;  // Its builders may hold this session.
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
      std::swap(dropped, pushes_);
    }
    early_calls_.clear();
    const SessionPtr self = std::exchange(self_, nullptr);
    if (!self) return;
    {
      const std::lock_guard lock(router_.mutex);
      router_.sessions.erase(info_.number);
    }
    const Ending ending = moved_ ? Ending::kMovedAway : Ending::kClosed;
    for (const auto& observer : router_.end_observers) observer(self, ending);
  }

  void CloseIfUsedBy(const std::string& user, Ending ending) {
    if (closed_ || std::ranges::count(users_, user) == 0) return;
    if (ending == Ending::kMovedAway) moved_ = true;
    log::Debug("closing connection {}, whose user has lost rights", info_.id);
    CloseNow();
  }

  void WatchSilence() {
    if (closed_) return;
    const Duration silence = clock_.Now() - heard_at_;
    if (silence < kSilenceBeforeProbe) {
      probed_ = false;
      return Later(kSilenceBeforeProbe - silence, &RpcSession::WatchSilence);
    }
    if (std::exchange(probed_, true)) {
      router_.silent_closes.Increment();
      log::Info("closing connection {}, which answered no probe", info_.id);
      return CloseNow();
    }
    SendPush(0, {"ClientDetectionRequest", R"("module":"internal")"});
    Later(kProbePatience, &RpcSession::WatchSilence);
  }

 private:
  struct Pending {
    RpcConnection::CallId id;
    const RpcRouter::State::Entry* entry;
    MonoTime started;
  };

  // Runs `step` on the loop, unless the session is gone by then.
  void Later(Duration delay, void (RpcSession::*step)()) {
    Task task = [weak = weak_from_this(), step] {
      if (const auto self = weak.lock()) ((*self).*step)();
    };
    delay == 0s ? loop().Post(std::move(task)) : loop().After(delay, std::move(task));
  }

  void CloseNow() { connection_->Close(); }

  void SetUp(const RpcMessage& message, JsonView body) {
    if (self_) return;
    info_.client_ip = message.client_ip.empty() ? info_.remote_ip : message.client_ip;
    info_.version = body["clientVersion"].String();
    const Status labels = body["labels"].ForEachField([this](std::string_view name, JsonView value) {
      info_.labels.emplace(name, value.Text());
      return info_.labels.size() <= kMaxLabels ? Status() : Status::TooLarge("too many labels");
    });
    if (!labels.ok()) {
      log::Warn("closing connection {}: it has more than the limit of {} labels", info_.id, kMaxLabels);
      return CloseNow();
    }
    self_ = shared_from_this();
    {
      const std::lock_guard lock(router_.mutex);
      router_.sessions.emplace(info_.number, self_);
    }
    // Only for SDKs that negotiate: the C# one stops reading if it is sent this unasked.
    if (body["abilityTable"].present()) {
      std::string table;
      for (const std::string& name : router_.abilities)
        table += fmt::format(R"({}"{}":true)", table.empty() ? "" : ",", name);
      const std::array<std::string_view, 3> pieces = {R"({"module":"internal","headers":{},"abilityTable":{)", table,
                                                      "}}"};
      connection_->Push("SetupAckRequest", pieces);
    }
    ReleaseEarlyCalls();
  }

  void ReleaseEarlyCalls() {
    for (const auto& [call, kept] : std::exchange(early_calls_, {})) {
      self_ ? Authenticate(call, kept->message()) : RefuseUnregistered(call.id);
    }
  }

  void Authenticate(const Pending& call, const RpcMessage& message) {
    const Result<JsonView> body = JsonView::Parse(message.body);
    if (!body.ok()) return SendError(call.id, kBadBody, body.status().message());
    auth::Gate& gate = router_.context.gate;
    RpcCall request{self_, message, *body};
    if (!NeedsLogin(call.entry->method.access, gate.mode())) return Run(call, request);
    if (auto caller = gate.Recognise(CredentialsOf(request))) return Admit(call, request, *std::move(caller));

    auto kept = std::make_shared<KeptMessage>(message);
    const bool queued = router_.context.password_workers.TryPost([this, self = self_, call, kept, &gate] {
      const auto reread = [self, kept] {
        return RpcCall{self, kept->message(), *JsonView::Parse(kept->message().body)};
      };
      loop().Post([this, call, reread, &gate, caller = gate.Verify(CredentialsOf(reread()))] {
        if (closed_) return;
        RpcCall verified = reread();
        if (!caller.ok()) return Finish(call, caller.status());
        // Asked again, since a user who lost rights during the hashing was not yet known to be using this connection.
        Admit(call, verified,
              gate.Recognise(CredentialsOf(verified)).value_or(Status::Denied("The password has changed.")));
      });
    });
    if (!queued) Finish(call, PasswordWorkersBusy());
  }

  void Admit(const Pending& call, RpcCall& request, Result<auth::CallerPtr> caller) {
    Result<Principal> principal = Principal::Admit(std::move(caller), call.entry->method.access);
    if (!principal.ok()) return Finish(call, principal.status());
    request.principal = *std::move(principal);
    if (const std::string_view user = request.principal.name(); std::ranges::count(users_, user) == 0)
      users_.emplace_back(user);
    Run(call, request);
  }

  void Run(const Pending& call, const RpcCall& request) {
    if (call.entry->method.run_on == RunOn::kLoop) return Finish(call, Invoke(call, request));
    const auto finish = [self = shared_from_this(), call](Result<RpcReply> reply) {
      self->loop().Post([self, call, reply = std::move(reply)] { self->Finish(call, reply); });
    };
    router_.context.Offload(
        call.entry->method.run_on,
        [finish, self = self_, call, kept = std::make_shared<KeptMessage>(request.message), who = request.principal] {
          finish(Invoke(call, {self, kept->message(), *JsonView::Parse(kept->message().body), who}));
        },
        finish);
  }

  static Result<RpcReply> Invoke(const Pending& call, const RpcCall& request) {
    try {
      return call.entry->handler(request);
    } catch (const std::exception& error) {
      log::Error("{} failed: {}", call.entry->method.request_type, error.what());
      return Status::Internal("The request failed; this member's log says why.");
    }
  }

  void Finish(const Pending& call, const Result<RpcReply>& reply) {
    using Outcome = OperationMeter::Outcome;
    const RpcMethod& method = call.entry->method;
    Outcome outcome = Outcome::kOk;
    if (reply.ok()) {
      if (reply->error_code != 0) outcome = Outcome::kRefused;
      Send(call.id, method.response_type, *reply);
    } else {
      const Status failure = reply.status();
      outcome = OperationMeter::OutcomeOf(CodesOf(failure.code()).http_status);
      const std::string_view comma = method.failure_fields.empty() ? "" : ",";
      Send(call.id, failure.code() == Status::Code::kUnavailable ? kErrorType : method.response_type,
           {fmt::format(R"({}{}"message":{})", method.failure_fields, comma, JsonString(failure.message())),
            ErrorCodeOf(failure)});
    }
    call.entry->meter.Record(outcome, clock_.Now() - call.started);
  }

  void Send(RpcConnection::CallId id, std::string_view type, const RpcReply& reply) {
    std::string failure;
    if (reply.error_code != 0) {
      failure = fmt::format(R"({{"resultCode":500,"errorCode":{},"success":false)", reply.error_code);
    }
    constexpr std::string_view kSuccess = R"({"resultCode":200,"errorCode":0,"success":true)";
    const std::array<std::string_view, 4> pieces = {failure.empty() ? kSuccess : failure,
                                                    reply.fields.empty() ? "" : ",", reply.fields, "}"};
    connection_->Reply(id, type, pieces);
  }

  void SendError(RpcConnection::CallId id, int code, std::string_view message) {
    Send(id, kErrorType, {R"("message":)" + JsonString(message), code});
  }

  void RefuseUnregistered(RpcConnection::CallId id) { SendError(id, kNotRegistered, "Connection is unregistered."); }

  void SendPush(uint64_t request_id, const Push& push) {
    const std::string head = fmt::format(R"({{"headers":{{}},"requestId":"{}")", request_id);
    const std::array<std::string_view, 4> pieces = {head, push.fields.empty() ? "" : ",", push.fields, "}"};
    connection_->Push(push.type, pieces);
    router_.pushes.Increment();
  }

  Task FinishPush(uint64_t request_id) {
    const std::lock_guard lock(mutex_);
    return pushes_.Finish(request_id);
  }

  void FlushPushes() {
    std::unique_lock lock(mutex_);
    flush_posted_ = false;
    while (connection_->CanPush()) {
      const std::optional<PushQueue::Attempt> attempt = pushes_.Take(clock_.Now());
      if (!attempt) break;
      lock.unlock();  // A builder takes its owner's lock, under which Notify() may be called.
      if (const std::optional<Push> push = attempt->build()) {
        SendPush(attempt->request_id, *push);
        if (attempt->is_retry) router_.push_retries.Increment();
      } else {
        FinishPush(attempt->request_id);
      }
      lock.lock();
    }
    if (!pushes_.empty() && !std::exchange(retry_armed_, true)) Later(1s, &RpcSession::RetryPushes);
  }

  void RetryPushes() {
    retry_armed_ = false;
    {
      const std::lock_guard lock(mutex_);
      pushes_.Expire(clock_.Now());
    }
    FlushPushes();
  }

  RpcRouter::State& router_;
  const Clock& clock_;
  const std::shared_ptr<RpcConnection> connection_;
  SessionInfo info_;
  std::atomic<bool> moved_ = false;

  // Used on the loop only.
  SessionPtr self_;                 // Set from setup until the connection closes.
  std::vector<std::string> users_;  // Who has made requests here: nearly always one.
  MonoTime heard_at_;
  bool probed_ = false;
  bool retry_armed_ = false;
  std::vector<std::pair<Pending, std::shared_ptr<KeptMessage>>> early_calls_;

  std::mutex mutex_;  // Guards what follows. Only the loop writes `closed_`, so it may read it unlocked.
  PushQueue pushes_;
  bool flush_posted_ = false;
  bool closed_ = false;
};

void RpcRouter::Disconnect(const std::string& user, Session::Ending ending) const {
  for (const SessionPtr& session : Sessions()) {
    session->loop().Post([=] { static_cast<RpcSession&>(*session).CloseIfUsedBy(user, ending); });
  }
}

std::shared_ptr<RpcListener> RpcRouter::Accept(std::shared_ptr<RpcConnection> connection) {
  auto session = std::make_shared<RpcSession>(*state_, std::move(connection));
  session->WatchSilence();
  return session;
}

void AddPushBacklog(Session& session, PushBacklog& total) { static_cast<RpcSession&>(session).AddBacklogTo(total); }

}  // namespace knacos::api
