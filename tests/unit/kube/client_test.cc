#include "kube/client.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kube/election.h"
#include "kube/events.h"
#include "kube/informer.h"
#include "kube/reflector.h"
#include "tests/unit/kube/fake_server.h"

namespace knacos::kube {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Code = Status::Code;

Answer Ok() { return {.body = "{}"}; }

std::string Pod(std::string_view name, int version, std::string_view ip = "") {
  return fmt::format(R"({{"metadata":{{"namespace":"n","name":"{}","resourceVersion":"{}"}},"ip":"{}"}})", name,
                     version, ip);
}

Answer Page(std::string_view items, int version, std::string_view next = "") {
  return {.body = fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}","continue":"{}"}}}})", items,
                              version, next)};
}

std::string Line(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

class ClientTest : public testing::Test {
 protected:
  std::string Token(Client& client) {
    server.Script({Ok()});
    EXPECT_TRUE(client.Get(kPods, {"n", "a"}).ok());
    return server.Requests().back().headers.at("authorization");
  }

  FakeServer server;
  const std::unique_ptr<Client> client = server.Connect();
  const Json pod = FromText(Pod("a", 1));
  const Folder folder{};
};

TEST_F(ClientTest, GivesEachRefusalItsCodeAndTheServersReason) {
  for (const auto& [status, reason, code] :
       std::vector<std::tuple<int, std::string, Code>>{{403, "", Code::kDenied},
                                                       {404, "", Code::kNotFound},
                                                       {409, "AlreadyExists", Code::kAlreadyExists},
                                                       {409, "Conflict", Code::kConflict},
                                                       {413, "", Code::kTooLarge},
                                                       {422, "", Code::kInvalid},
                                                       {429, "", Code::kThrottled},
                                                       {500, "", Code::kUnavailable}}) {
    server.Script({{status, fmt::format(R"({{"reason":"{}","message":"because"}})", reason)}});
    const Status refusal = client->Create(kPods, pod).status();
    EXPECT_EQ(refusal.code(), code);
    EXPECT_EQ(refusal.message(), fmt::format("POST /api/v1/namespaces/n/pods: because ({})", status));
  }
}

TEST_F(ClientTest, NeverMistakesAMissingNameForTheCollection) {
  for (const char* name : {"", "..", "a/b"}) EXPECT_EQ(client->Delete(kPods, {"n", name}).code(), Code::kInvalid);
  EXPECT_TRUE(server.Requests().empty());
}

TEST_F(ClientTest, AppliesWithForceUnderItsOwnNameBelowTheServersPrefix) {
  server.Script({Ok()});
  ASSERT_TRUE(server.Connect({.server = "https://api/k8s/"})->ApplyStatus(kLeases, pod).ok());
  const http_client::Request request = server.Requests()[0];
  EXPECT_EQ(request.origin, "https://api");
  EXPECT_EQ(request.target,
            "/k8s/apis/coordination.k8s.io/v1/namespaces/n/leases/a/status?force=true&fieldManager=tester");
  EXPECT_EQ(request.headers.at("content-type"), "application/apply-patch+yaml");
}

TEST_F(ClientTest, ResendsWhenToldToButOnlyTenTimesAndWithinTheTimeout) {
  const Answer busy{.status = 429, .headers = {{"retry-after", "0"}}};
  server.Script({busy, {.status = 503, .headers = busy.headers}, Ok()});
  EXPECT_TRUE(client->Create(kPods, pod).ok());
  for (int i = 0; i < 11; ++i) server.Script({busy});
  EXPECT_EQ(client->Create(kPods, pod).status().code(), Code::kThrottled);
  server.Script({{.status = 429, .headers = {{"retry-after", "60"}}}});
  EXPECT_EQ(client->Create(kPods, pod).status().code(), Code::kThrottled);
  EXPECT_EQ(server.Requests().size(), 3 + 11 + 1);
}

TEST_F(ClientTest, AfterALostConnectionResendsAReadButNotAWrite) {
  server.Script({{0}, Ok(), {0}});
  EXPECT_TRUE(client->Get(kPods, {"n", "a"}).ok());
  EXPECT_EQ(client->Update(kPods, pod).status().code(), Code::kUnavailable);
  EXPECT_EQ(server.Requests().size(), 3);
}

TEST_F(ClientTest, RereadsTheTokenEveryMinuteAndKeepsTheLastGoodOne) {
  const auto rotating = server.Connect({.token = {.file = folder.Write("token", "one\n")}});
  folder.Write("token", "two");
  server.clock.Advance(59s);
  EXPECT_EQ(Token(*rotating), "Bearer one");
  server.clock.Advance(1s);
  EXPECT_EQ(Token(*rotating), "Bearer two");
  std::filesystem::remove(folder.Path("token"));
  server.clock.Advance(1min);
  EXPECT_EQ(Token(*rotating), "Bearer two");
}

TEST_F(ClientTest, RereadsTheTokenOnceAfterA401) {
  const auto rotating = server.Connect({.token = {.file = folder.Write("token", "one")}});
  folder.Write("token", "two");
  server.Script({{401}, {401}});
  EXPECT_EQ(rotating->Get(kPods, {"n", "a"}).status().code(), Code::kDenied);
  EXPECT_EQ(server.Requests().at(1).headers.at("authorization"), "Bearer two");
}

TEST_F(ClientTest, MakesANewTransportWhenTheCaChanges) {
  const auto rotating = server.Connect({.ca = {.file = folder.Write("ca", "old")}, .token = {"t"}});
  server.clock.Advance(5min);
  Token(*rotating);
  EXPECT_EQ(server.options.size(), 2);  // The fixture's, and this one's first.
  folder.Write("ca", "new");
  server.clock.Advance(5min);
  Token(*rotating);
  EXPECT_EQ(server.options.back().ca, "new");
}

TEST_F(ClientTest, RunsThePluginAgainOnlyWhenItsCredentialExpiresOrIsRefused) {
  const std::string script = R"sh(echo "$KUBERNETES_EXEC_INFO" >> "$0"
      printf '{"status": {"token": "%s", "expirationTimestamp": "%s"}}' "$(grep -c ExecCredential "$0")" "$UNTIL")sh";
  const auto plugged =
      server.Connect({.exec = ExecPlugin{.api_version = "client.authentication.k8s.io/v1",
                                         .command = "sh",
                                         .args = {"-c", script, folder.Write("runs", "")},
                                         .env = {{"UNTIL", FormatTime(server.clock.Wall() + 10'000)}}}});
  EXPECT_EQ(Token(*plugged), "Bearer 1");
  server.clock.Advance(9s);
  EXPECT_EQ(Token(*plugged), "Bearer 1");
  server.Script({{401}});
  EXPECT_EQ(Token(*plugged), "Bearer 2");
  server.clock.Advance(1s);
  EXPECT_EQ(Token(*plugged), "Bearer 3");
}

TEST_F(ClientTest, NamesAPluginThatFails) {
  for (const char* command : {"false", "true", "knacos-no-such-plugin"}) {
    const Status status = server.Connect({.exec = ExecPlugin{.command = command}})->Get(kPods, {"n", "a"}).status();
    EXPECT_THAT(status.message(), HasSubstr(fmt::format("the credential plugin {} failed", command)));
  }
}

TEST_F(ClientTest, PagesUntilTheContinuationIsEmptyAndStartsAgainIfItExpires) {
  server.Script(
      {Page(Pod("stale", 1), 5, "x"), {410}, Page(Pod("a", 1), 7, "y"), Page("", 7, "z"), Page(Pod("b", 2), 7)});
  const Result<Json> items = client->List({.resource = kPods, .labels = "a=b,c"});
  EXPECT_EQ(*items, Json::array({FromText(Pod("a", 1)), FromText(Pod("b", 2))}));
  EXPECT_EQ(server.Requests()[2].target, "/api/v1/pods?labelSelector=a%3Db%2Cc&limit=500");
  EXPECT_EQ(server.Requests()[4].target, "/api/v1/pods?labelSelector=a%3Db%2Cc&limit=500&continue=z");
}

TEST_F(ClientTest, DoesNotTakeAProxysPageForAnEmptyList) {
  server.Script({{.body = "<html>"}, Ok()});
  EXPECT_FALSE(client->List({kPods}).ok());
  EXPECT_FALSE(client->List({kPods}).ok());
}

TEST_F(ClientTest, AWatchIsShortAndDropsAPartialEvent) {
  server.Script({{.body = Line("ADDED", Pod("a", 2)) + R"({"type":"DELETED","obj)"}});
  std::vector<std::string> names;
  const auto end =
      client->Watch({kPods}, "1", [&](WatchEvent, const Json& object) { names.push_back(KeyOf(object).name); }, {});
  EXPECT_EQ(*end, WatchEnd::kClosed);
  EXPECT_THAT(names, ElementsAre("a"));
  const http_client::Request request = server.Requests()[0];
  const auto seconds = ToMillis(request.timeout) / 1000 - 5;
  EXPECT_THAT(seconds, AllOf(testing::Ge(30), testing::Le(40)));
  EXPECT_THAT(request.target, HasSubstr(fmt::format("allowWatchBookmarks=true&timeoutSeconds={}", seconds)));
}

// Runs Reflect() to the end of the script.
class ReflectorTest : public ClientTest, public ObjectSink {
 protected:
  // "list", or the version that a watch began from, for each request.
  std::vector<std::string> Run() {
    Reflect(*client, {kPods}, *this, server.clock, server.stop_when_exhausted.get_token(),
            [this](Duration wait, const std::stop_token&) {
              waits.push_back(wait);
              server.clock.Advance(wait);
            });
    std::vector<std::string> steps;
    for (const http_client::Request& request : server.Requests()) {
      const size_t at = request.target.find("resourceVersion=");
      steps.push_back(at == std::string::npos ? "list" : request.target.substr(at + 16, 1));
    }
    return steps;
  }

  void ListBegan() override {}
  void Listed(const Json& /*object*/) override {}
  void ListCompleted() override {}
  void Changed(const Json& /*object*/) override { ++changes; }
  void Deleted(const Json& /*object*/) override { ++changes; }
  void HealthChanged(const Status& status) override { health.push_back(status.ok()); }

  std::vector<Duration> waits;
  std::vector<bool> health;
  int changes = 0;
};

TEST_F(ReflectorTest, ResumesFromTheLastEventOrBookmark) {
  server.Script(
      {Page("", 1), {.body = Line("ADDED", Pod("a", 2))}, {.body = Line("BOOKMARK", Pod("", 3))}, {.takes = 30s}});
  EXPECT_THAT(Run(), ElementsAre("list", "1", "2", "3", "3"));
  EXPECT_EQ(changes, 1);
  EXPECT_TRUE(waits.empty());
}

TEST_F(ReflectorTest, ListsAgainAfterEveryKindOfExpiry) {
  const std::string too_large = R"({"code":504,"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})";
  server.Script({Page("", 1),
                 {410},
                 Page("", 2),
                 {.body = Line("ERROR", R"({"code":410})")},
                 Page("", 3),
                 {504, too_large},
                 Page("", 4),
                 {.body = Line("ERROR", too_large)}});
  EXPECT_THAT(Run(), ElementsAre("list", "1", "list", "2", "list", "3", "list", "4", "list"));
}

TEST_F(ReflectorTest, RetriesTheWatchWithoutAListWhileTheServerIsAwayOrBusy) {
  server.Script({Page("", 1), {0}, {0}, {429}, {.body = Line("ADDED", Pod("a", 2))}, {403}});
  EXPECT_THAT(Run(), ElementsAre("list", "1", "1", "1", "1", "2", "list"));
  EXPECT_THAT(health, ElementsAre(false, false, true, false));
}

TEST_F(ReflectorTest, BacksOffFromWatchesThatEndAtOnceAndForgetsAfterTwoQuietMinutes) {
  server.Script({Page("", 1), {}, {}, {}, {}, {}, {}, {}, {}, {.takes = 2min}, {}});
  Run();
  const std::vector<Duration> least = {800ms, 1600ms, 3200ms, 6400ms, 12800ms, 25600ms, 30s, 30s, 800ms};
  ASSERT_EQ(waits.size(), least.size());
  for (size_t i = 0; i < least.size(); ++i) {
    EXPECT_GE(waits[i], least[i]);
    EXPECT_LE(waits[i], least[i] * 5 / 4);
  }
}

TEST_F(ClientTest, AnInformerReportsOnlyCompleteListsAndChangedProjections) {
  std::vector<std::string> seen;
  const auto ip_of = [](const Json& object) -> std::optional<std::string> {
    const std::string& ip = TextField(object, {"ip"});
    return ip.empty() ? std::nullopt : std::optional(ip);
  };
  const auto note = [&seen](const ObjectKey& key, const auto& before, const auto& after) {
    seen.push_back(fmt::format("{}: {}>{}", key.name, before ? *before : "", after ? *after : ""));
  };
  const Informer<std::string> informer(*client, server.clock, {kPods}, {.project = ip_of, .on_change = note});

  server.Script({Page(Pod("a", 1, "1") + "," + Pod("b", 1, "2"), 1, "more")});
  server.Requests(2);
  EXPECT_FALSE(informer.synced());
  EXPECT_TRUE(seen.empty());

  server.Script({Page(Pod("c", 1, "3") + "," + Pod("d", 1, "4"), 1),
                 {.body = Line("MODIFIED", Pod("a", 2, "1")) + Line("MODIFIED", Pod("c", 3)) +
                          Line("DELETED", Pod("d", 4, "4")) + Line("ERROR", R"({"code":410})")},
                 Page(Pod("a", 2, "1"), 9, "more")});
  server.Requests(5);
  EXPECT_EQ(*informer.Find({"n", "b"}), "2");

  server.Script({Page(Pod("e", 8, "5"), 9)});
  server.Requests(6);
  EXPECT_THAT(seen, ElementsAre("a: >1", "b: >2", "c: >3", "d: >4", "c: 3>", "d: 4>", "b: 2>", "e: >5"));
  EXPECT_EQ(informer.Items("n").size(), 2);
  EXPECT_TRUE(informer.Items("m").empty());
}

TEST_F(ClientTest, EventsFoldRepeatsAndStopAtTheBurst) {
  EventRecorder recorder(*client, server.clock, "knacos.io/test", "me");
  for (int i = 0; i < 27; ++i) server.Script({Ok()});
  for (int i = 0; i < 40; ++i) recorder.Record({kPods, {"n", "a"}, "u", false, "Often", "Act", std::string(5000, 'x')});
  for (int i = 0; i < 3; ++i) recorder.Record({kPods, {"n", "b"}, "u", true, "Once", "Act", "note", /*once=*/true});
  recorder.Record({kPods, {"n", "a"}, "u", false, "Last", "Act", "note"});
  const std::vector<http_client::Request> requests = server.Requests(27);
  EXPECT_LE(TextField(FromText(requests[0].body), {"note"}).size(), 1024);
  EXPECT_EQ(IntField(FromText(requests[24].body), {"series", "count"}), 25);
  EXPECT_THAT(requests[25].body, HasSubstr("Once"));
  EXPECT_THAT(requests[26].body, AllOf(HasSubstr("Last"), Not(HasSubstr("series"))));
}

TEST_F(ClientTest, ALeaderGivesUpWhenItMissesTheRenewDeadline) {
  Election election(*client, server.clock, {"n", "lease"}, "me", {.retry = 1ms});
  server.Script({{404}, Ok(), {.status = 500, .takes = 9s}, {.status = 500, .takes = 1s}});
  ASSERT_TRUE(election.Acquire({}));
  EXPECT_THAT(election.Hold({}).message(), HasSubstr("not renewed in time"));
  EXPECT_EQ(server.Requests().size(), 4);
}

}  // namespace
}  // namespace knacos::kube
