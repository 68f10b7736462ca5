#include "registry/config/namespaces.h"

#include <utility>

#include "common/crypto.h"
#include "common/log.h"
#include "common/text.h"
#include "registry/config/key.h"

namespace knacos::config {
namespace {

constexpr size_t kMaxNamespaceText = 256;
constexpr int kIllegalNamespace = 22000;
constexpr int kNoSuchNamespace = 22001;
constexpr int kNamespaceExists = 22002;

Namespace DefaultNamespace() { return {std::string(kDefaultNamespace), std::string(kDefaultNamespace), ""}; }

Status NoSuchNamespace(std::string_view id) {
  return Status::NotFound(fmt::format("namespace {} does not exist", id)).WithNacosCode(kNoSuchNamespace);
}

Status NamespaceTaken(std::string_view id) {
  return Status::AlreadyExists(fmt::format("namespace {} already exists", id)).WithNacosCode(kNamespaceExists);
}

Status CheckCustomId(std::string_view id) {
  KNACOS_ASSIGN_OR_RETURN(id, CheckNamespaceId(id));
  if (id != kDefaultNamespace) return {};
  return Status::Invalid("the default namespace cannot be changed").WithNacosCode(kIllegalNamespace);
}

Status CheckNamespace(const Namespace& space) {
  KNACOS_RETURN_IF_ERROR(CheckCustomId(space.id));
  if (space.name.empty()) return Status::Missing("Required parameter 'namespaceName' is not present");
  if (Utf16Length(space.name) > kMaxNamespaceText || space.name.find_first_of("@#$%^&*") != std::string::npos) {
    return Status::Invalid(fmt::format(
        "Param 'namespaceShowName' is illegal, it may have {} characters and none of @#$%^&*", kMaxNamespaceText));
  }
  if (Utf16Length(space.description) <= kMaxNamespaceText) return {};
  return Status::Invalid(fmt::format("Param 'namespaceDesc' is illegal, it may have {} characters", kMaxNamespaceText));
}

std::string NewUuid() {
  const std::string hex = Hex(RandomBytes(16));
  return fmt::format("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), hex.substr(17, 3),
                     hex.substr(20));
}

}  // namespace

Namespaces::Namespaces(Records& records) : records_(records) {
  records_.Observe(RecordKind::kNamespace, [this](std::string_view name, const Records::Value& value) {
    const std::string id(name);
    const std::lock_guard lock(mutex_);
    if (!value) {
      by_id_.erase(id);
      return;
    }
    const Result<Namespace> space = DecodeNamespace(*value);
    if (!space.ok()) log::Error("namespace {} is listed by its id alone: {}", id, space.status().message());
    by_id_[id] = space.ok() ? Namespace{id, space->name, space->description} : Namespace{id, id, ""};
  });
}

Result<std::vector<Namespace>> Namespaces::List() const {
  KNACOS_RETURN_IF_ERROR(records_.Loaded());
  std::vector<Namespace> spaces = {DefaultNamespace()};
  const std::lock_guard lock(mutex_);
  for (const auto& [id, space] : by_id_) spaces.push_back(space);
  return spaces;
}

Result<Namespace> Namespaces::Find(std::string_view id) const {
  KNACOS_RETURN_IF_ERROR(records_.Loaded());
  KNACOS_ASSIGN_OR_RETURN(id, CheckNamespaceId(id));
  if (id == kDefaultNamespace) return DefaultNamespace();
  const std::lock_guard lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return NoSuchNamespace(id);
  return found->second;
}

Result<std::string> Namespaces::Create(Namespace space) {
  if (space.id.empty()) space.id = NewUuid();
  if (space.id == kDefaultNamespace) return NamespaceTaken(space.id);
  KNACOS_RETURN_IF_ERROR(CheckNamespace(space));
  KNACOS_RETURN_IF_ERROR(
      records_.Update(RecordKind::kNamespace, space.id, [&](const Records::Value& current) -> Result<Records::Value> {
        if (current) return NamespaceTaken(space.id);
        return EncodeNamespace(space);
      }));
  return std::move(space.id);
}

Status Namespaces::Update(const Namespace& space) {
  KNACOS_RETURN_IF_ERROR(CheckNamespace(space));
  return records_.Update(RecordKind::kNamespace, space.id,
                         [&](const Records::Value& current) -> Result<Records::Value> {
                           if (!current) return NoSuchNamespace(space.id);
                           KNACOS_RETURN_IF_ERROR(DecodeNamespace(*current).status());
                           return EncodeNamespace(space);
                         });
}

Status Namespaces::Remove(std::string_view id) {
  KNACOS_RETURN_IF_ERROR(CheckCustomId(id));
  return records_.Update(RecordKind::kNamespace, id, [](const Records::Value&) { return std::nullopt; });
}

}  // namespace knacos::config
