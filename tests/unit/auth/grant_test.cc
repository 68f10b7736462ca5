#include "registry/auth/grant.h"

#include <gmock/gmock.h>

namespace knacos::auth {
namespace {

using Kind = Resource::Kind;

bool Reads(const std::string& resource, const Resource& wanted) {
  return Rule::Parse({resource, "r"})->Covers(Action::kRead, wanted);
}

TEST(RuleTest, AllowsOnlyItsActions) {
  const Resource config{Kind::kConfig, "dev", "shop", "a"};
  EXPECT_FALSE(Rule::Parse({"dev:*:*", "r"})->Covers(Action::kWrite, config));
  EXPECT_FALSE(Rule::Parse({"dev:*:*", "w"})->Covers(Action::kRead, config));
  EXPECT_TRUE(Rule::Parse({"dev:*:*", "w"})->Covers(Action::kWrite, config));
  EXPECT_TRUE(Rule::Parse({"dev:*:*", "rw"})->Covers(Action::kRead, config));
}

TEST(RuleTest, MatchesEachPartWhole) {
  const std::string grant = "dev:shop:config/a.*";
  EXPECT_TRUE(Reads(grant, {Kind::kConfig, "dev", "shop", "a.yaml"}));
  EXPECT_FALSE(Reads(grant, {Kind::kConfig, "dev2", "shop", "a.yaml"}));
  EXPECT_FALSE(Reads(grant, {Kind::kConfig, "dev", "shop2", "a.yaml"}));
  EXPECT_FALSE(Reads(grant, {Kind::kNaming, "dev", "shop", "a.yaml"}));
  EXPECT_FALSE(Reads(grant, {Kind::kConfig, "dev", "shop", "aXyaml"}));  // A dot is only a dot.
}

TEST(RuleTest, ReadsAnEmptyNamespaceAsPublic) {
  EXPECT_TRUE(Reads(":*:*", {Kind::kNaming, "public", "g", "a"}));
  EXPECT_TRUE(Reads("public:*:*", {Kind::kNaming, "", "g", "a"}));
  EXPECT_FALSE(Reads(":*:*", {Kind::kNaming, "dev", "g", "a"}));
}

TEST(RuleTest, LetsAFinalStarStandForTheMissingParts) {
  EXPECT_TRUE(Reads("*", {Kind::kLock, "dev", "g", "a"}));
  EXPECT_TRUE(Reads("dev:*", {Kind::kConfig, "dev", "g", "a"}));
  EXPECT_FALSE(Reads("dev:*", {Kind::kConfig, "prod", "g", "a"}));
}

TEST(RuleTest, IsNotFooledByColonsInNames) {
  EXPECT_FALSE(Reads("dev:*:config/*", {Kind::kNaming, "dev", "g", "x:config/y"}));
  EXPECT_FALSE(Reads("dev:shop:*", {Kind::kConfig, "dev", "shop:secret", "a"}));
  EXPECT_TRUE(Reads("dev:a:b:*", {Kind::kConfig, "dev", "a:b", "c"}));
  EXPECT_TRUE(Reads("dev:g:naming/providers:Api:1.0", {Kind::kNaming, "dev", "g", "providers:Api:1.0"}));
}

TEST(RuleTest, CoversASearchOnlyIfItCoversAllThatItCouldFind) {
  EXPECT_TRUE(Reads("dev:*:*", {Kind::kConfig, "dev", "", ""}));
  EXPECT_FALSE(Reads("dev:shop:*", {Kind::kConfig, "dev", "", ""}));
  EXPECT_FALSE(Reads("dev:shop:config/a*", {Kind::kConfig, "dev", "shop", ""}));
  EXPECT_TRUE(Reads("dev:shop:config/a*", {Kind::kConfig, "dev", "shop", "ab*"}));
  EXPECT_FALSE(Reads("dev:shop:config/ab*", {Kind::kConfig, "dev", "shop", "a*"}));
}

TEST(RuleTest, RefusesAGrantThatCouldNeverMatch) {
  for (const char* resource : {"", "dev", "dev:shop", "dev::*", "dev:shop:orders", "dev:*:configs/*", "console/*"}) {
    EXPECT_THAT(Rule::Parse({resource, "r"}).status().message(), testing::HasSubstr("could never match")) << resource;
  }
  EXPECT_THAT(Rule::Parse({"*", "read"}).status().message(), testing::HasSubstr("r, w or rw"));
}

}  // namespace
}  // namespace knacos::auth
