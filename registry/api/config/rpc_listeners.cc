#include "registry/api/config/rpc_listeners.h"

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "common/text.h"
#include "registry/api/config/requests.h"

namespace knacos::api::cs {
namespace {

// A key's parts need no escaping.
std::string KeyFields(const config::Interest& interest) {
  return fmt::format(R"("dataId":"{}","group":"{}","tenant":"{}")", interest.key.data_id(), interest.key.group(),
                     interest.spelled_namespace());
}

class SessionListener final : public config::Listener {
 public:
  explicit SessionListener(SessionPtr session) : session_(std::move(session)) {}

  std::string_view ip() const override { return session_->info().client_ip; }

  void OnChange(const config::Interest& interest) override {
    const std::string fields = R"("module":"config",)" + KeyFields(interest);
    session_->Notify(fields, [fields] { return Push{"ConfigChangeNotifyRequest", fields}; });
  }

 private:
  const SessionPtr session_;
};

}  // namespace

RpcListeners::RpcListeners(config::Centre& centre, RpcRouter& rpc) : centre_(centre) {
  rpc.Add({"ConfigBatchListenRequest", "ConfigChangeBatchListenResponse", "config_listen", Access::kClient,
           RunOn::kLoop, R"("changedConfigs":[])"},
          [this](const RpcCall& call) { return Listen(call); });
  rpc.OnSessionEnd([this](const SessionPtr& session, Session::Ending) { Forget(*session); });
}

Result<RpcReply> RpcListeners::Listen(const RpcCall& call) {
  std::vector<config::Interest> interests;
  KNACOS_RETURN_IF_ERROR(call.body["configListenContexts"].ForEachItem([&](JsonView context) -> Status {
    KNACOS_ASSIGN_OR_RETURN(config::Key key, PermittedKey(call.principal, context, auth::Action::kRead));
    // Null says that the client has not looked yet, which differs from every MD5 and from "there is none".
    const JsonView md5 = context["md5"];
    interests.push_back({std::move(key), std::string(md5.present() ? md5.String() : "unknown"),
                         Trim(context["tenant"].String()).empty()});
    return {};
  }));
  const config::ListenerPtr listener = ListenerOf(call.session);
  std::vector<std::string> changed;
  if (call.body["listen"].Bool().value_or(true)) {
    // Registered even if the comparison then fails: the load that ends the failure will wake it.
    KNACOS_RETURN_IF_ERROR(centre_.listeners().Add(listener, interests));
    KNACOS_ASSIGN_OR_RETURN(const auto stale,
                            centre_.Stale(interests, {.ip = listener->ip(), .tag = AmbientTag(call)}));
    for (const config::Interest& interest : stale) changed.push_back('{' + KeyFields(interest) + '}');
  } else {
    centre_.listeners().Remove(listener, interests);
  }
  return RpcReply{fmt::format(R"("changedConfigs":[{}])", fmt::join(changed, ","))};
}

config::ListenerPtr RpcListeners::ListenerOf(const SessionPtr& session) {
  const std::lock_guard lock(mutex_);
  config::ListenerPtr& listener = by_session_[session->info().number];
  if (!listener) listener = std::make_shared<SessionListener>(session);
  return listener;
}

void RpcListeners::Forget(const Session& session) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_session_.extract(session.info().number)) centre_.listeners().RemoveAll(found.mapped());
}

size_t RpcListeners::count() const {
  const std::lock_guard lock(mutex_);
  return by_session_.size();
}

}  // namespace knacos::api::cs
