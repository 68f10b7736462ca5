#pragma once

#include <string>
#include <string_view>

#include "registry/config/model.h"

// The pieces of JSON that Nacos both stores in its tables and shows in its API.
namespace knacos::config {

// Says who is served a beta version or a tag release.
std::string GrayRuleJson(std::string_view gray_name, const Version& version);

// A rule's addresses or tag. Empty if the rule cannot be read.
std::string GrayRuleExpression(std::string_view rule_json);

// What a history entry needs, beside the content, to be rolled back.
std::string ExtInfoJson(std::string_view gray_name, const Version& version);

// Sets the fields of `version` that `info_json` has.
void ReadExtInfo(std::string_view info_json, Version& version);

}  // namespace knacos::config
