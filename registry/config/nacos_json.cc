#include "registry/config/nacos_json.h"

#include <nlohmann/json.hpp>

#include <limits>

#include "common/json_text.h"

namespace knacos::config {
namespace {

void DescribeExtInfo(auto& version, const auto& field) {
  field("type", version.details.type);
  field("config_tags", version.details.tags);
  field("src_user", version.author.user);
  field("c_desc", version.details.description);
  field("c_use", version.details.use);
  field("effect", version.details.effect);
  field("c_schema", version.details.schema);
}

void ReadTextField(const nlohmann::json& object, const char* name, std::string& value) {
  if (const auto found = object.find(name); found != object.end() && found->is_string()) found->get_to(value);
}

}  // namespace

std::string GrayRuleJson(std::string_view gray_name, const Version& version) {
  constexpr int kBetaPriority = std::numeric_limits<int32_t>::max();
  const bool is_tag = gray_name.starts_with(kTagPrefix);
  nlohmann::json rule;
  rule["type"] = is_tag ? "tag" : "beta";
  rule["version"] = "1.0.0";
  rule["expr"] = is_tag ? gray_name.substr(kTagPrefix.size()) : version.beta_ips;
  rule["priority"] = is_tag ? kBetaPriority - 1 : kBetaPriority;
  return CompactJson(rule);
}

std::string GrayRuleExpression(std::string_view rule_json) {
  std::string expression;
  ReadTextField(nlohmann::json::parse(rule_json, nullptr, /*allow_exceptions=*/false), "expr", expression);
  return expression;
}

std::string ExtInfoJson(std::string_view gray_name, const Version& version) {
  nlohmann::json info = nlohmann::json::object();
  DescribeExtInfo(version, [&info](const char* name, const std::string& value) {
    if (!value.empty()) info[name] = value;
  });
  if (!gray_name.empty()) {
    info["gray_name"] = gray_name;
    info["gray_rule"] = GrayRuleJson(gray_name, version);
  }
  return CompactJson(info);
}

void ReadExtInfo(std::string_view info_json, Version& version) {
  const auto info = nlohmann::json::parse(info_json, nullptr, /*allow_exceptions=*/false);
  DescribeExtInfo(version, [&info](const char* name, std::string& value) { ReadTextField(info, name, value); });
  std::string gray_name;
  std::string rule;
  ReadTextField(info, "gray_name", gray_name);
  ReadTextField(info, "gray_rule", rule);
  if (gray_name == kBetaName) version.beta_ips = GrayRuleExpression(rule);
}

}  // namespace knacos::config
