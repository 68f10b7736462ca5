// The Kubernetes library against a real API server, in the namespace of the current context.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <future>
#include <set>

#include "common/crypto.h"
#include "kube/client.h"
#include "kube/election.h"
#include "kube/events.h"
#include "kube/informer.h"

namespace knacos::kube {
namespace {

using Code = Status::Code;

constexpr Resource kConfigMaps{"v1", "ConfigMap", "configmaps"};

bool Eventually(const std::function<bool()>& holds) {
  for (int attempt = 0; attempt < 1200; ++attempt) {
    if (holds()) return true;
    Sleep(50ms, {});
  }
  return false;
}

class LiveTest : public testing::Test {
 protected:
  ObjectKey Key(const std::string& name) const { return {client->config().ns, id + "-" + name}; }

  Json Map(const std::string& name, std::string_view data = "{}") const {
    Json map = {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"data", FromText(data)}};
    map["metadata"] = {{"namespace", Key(name).ns}, {"name", Key(name).name}};
    map["metadata"]["labels"]["test"] = id;
    return map;
  }

  const SystemClock clock{};
  const std::unique_ptr<Client> client = *Client::New(*LoadConfig(), "tester", clock);
  const std::string id = Hex(RandomBytes(4));
  const Selection maps{.resource = kConfigMaps, .ns = client->config().ns, .labels = "test=" + id};
};

TEST_F(LiveTest, WritesAreConditional) {
  Json created = *client->Create(kConfigMaps, Map("a"));
  EXPECT_EQ(client->Create(kConfigMaps, Map("a")).status().code(), Code::kAlreadyExists);
  created["data"]["k"] = "é";
  EXPECT_TRUE(client->Update(kConfigMaps, created).ok());
  EXPECT_EQ(client->Update(kConfigMaps, created).status().code(), Code::kConflict);
  EXPECT_EQ(TextField(*client->Get(kConfigMaps, Key("a")), {"data", "k"}), "é");
  EXPECT_FALSE(client->Get(kConfigMaps, Key("a"), {.metadata_only = true})->contains("data"));
  EXPECT_EQ(client->Delete(kConfigMaps, Key("a"), {.uid = "another"}).code(), Code::kConflict);
  EXPECT_TRUE(client->Delete(kConfigMaps, Key("a"), {.uid = TextField(created, {"metadata", "uid"})}).ok());
  EXPECT_EQ(client->Get(kConfigMaps, Key("a")).status().code(), Code::kNotFound);
}

TEST_F(LiveTest, ApplyRemovesOnlyWhatWeLeftOut) {
  const auto other = *Client::New(*LoadConfig(), "other", clock);
  ASSERT_TRUE(other->Apply(kConfigMaps, Map("a", R"({"theirs": "1", "both": "1"})")).ok());
  ASSERT_TRUE(client->Apply(kConfigMaps, Map("a", R"({"ours": "2", "both": "2"})")).ok());
  EXPECT_EQ(client->Apply(kConfigMaps, Map("a", R"({"both": "2"})"))->at("data"),
            FromText(R"({"theirs": "1", "both": "2"})"));
}

TEST_F(LiveTest, AnInformerPagesThenFollowsChanges) {
  for (const char* name : {"a", "b", "c"}) ASSERT_TRUE(client->Create(kConfigMaps, Map(name)).ok());
  Selection slim = maps;
  slim.page_size = 1;
  slim.metadata_only = true;
  const Informer<bool> has_data(*client, clock, slim,
                                {.project = [](const Json& map) { return map.contains("data"); }});
  ASSERT_TRUE(Eventually([&] { return has_data.synced(); }));
  EXPECT_EQ(has_data.Items().size(), 3);
  ASSERT_TRUE(client->Create(kConfigMaps, Map("d", R"({"k": "v"})")).ok());
  ASSERT_TRUE(Eventually([&] { return has_data.Find(Key("d")) != nullptr; }));
  EXPECT_FALSE(*has_data.Find(Key("d")));
  ASSERT_TRUE(client->DeleteAll(maps).ok());
  EXPECT_TRUE(Eventually([&] { return has_data.Items().empty(); }));
}

TEST_F(LiveTest, AMissingPermissionIsNamed) {
  const Status status = client->List({.resource = kPods, .ns = maps.ns}).status();
  EXPECT_EQ(status.code(), Code::kDenied);
  EXPECT_THAT(status.message(), testing::HasSubstr(R"(cannot list resource "pods")"));
}

TEST_F(LiveTest, RepeatsMakeASeriesAndTwoRecordersLeaveOneOnceEvent) {
  EventRecorder first(*client, clock, "knacos.io/test", "first");
  EventRecorder second(*client, clock, "knacos.io/test", "second");
  for (EventRecorder* recorder : {&first, &second}) {
    recorder->Record({kConfigMaps, Key("a"), "u", true, "Once", "Test", "note", /*once=*/true});
    for (int i = 0; i < 3; ++i) recorder->Record({kConfigMaps, Key("a"), "u", false, "Often", "Test", "note"});
  }
  const auto counts = [this] {
    std::multiset<int64_t> found;
    const Json events =
        *client->List({.resource = kEvents, .ns = maps.ns, .fields = "regarding.name=" + Key("a").name});
    for (const Json& event : events) found.insert(IntField(event, {"series", "count"}, 1));
    return found;
  };
  EXPECT_TRUE(Eventually([&] { return counts() == std::multiset<int64_t>{1, 3, 3}; }));
}

TEST_F(LiveTest, ALeaseGoesToAnotherWhenReleasedOrAbandoned) {
  const auto holder = [this] { return TextField(*client->Get(kLeases, Key("l")), {"spec", "holderIdentity"}); };
  Election patient(*client, clock, Key("l"), "patient", {1h, 30s, 50ms});
  Election brief(*client, clock, Key("l"), "brief", {1s, 30s, 50ms});
  ASSERT_TRUE(patient.Acquire({}));
  auto acquired = std::async(std::launch::async, [&brief] { return brief.Acquire({}); });
  EXPECT_EQ(acquired.wait_for(500ms), std::future_status::timeout);
  EXPECT_TRUE(patient.Release().ok());
  EXPECT_TRUE(acquired.get());
  EXPECT_EQ(holder(), "brief");

  EXPECT_TRUE(patient.Acquire({}));  // Nobody renews it.
  EXPECT_EQ(brief.Hold({}).code(), Code::kConflict);
  EXPECT_TRUE(brief.Release().ok());
  EXPECT_EQ(holder(), "patient");
  EXPECT_EQ(IntField(*client->Get(kLeases, Key("l")), {"spec", "leaseTransitions"}), 2);
}

}  // namespace
}  // namespace knacos::kube
