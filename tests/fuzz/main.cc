// libFuzzer's entry points. KNACOS_FUZZ_TARGET names the target.

#include <fmt/core.h>
#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "common/log.h"
#include "tests/fuzz/targets.h"

namespace {

const knacos::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using knacos::fuzz::kTargets;
  const char* name = std::getenv("KNACOS_FUZZ_TARGET");
  chosen = std::ranges::find(kTargets, name == nullptr ? "" : name, &knacos::fuzz::Target::name);
  if (chosen == kTargets.end()) {
    fmt::print(stderr, "KNACOS_FUZZ_TARGET must name a folder of tests/fuzz/inputs\n");
    std::exit(2);
  }
  google::protobuf::SetLogHandler(nullptr);
  return knacos::log::SetLevel("error").ok() ? 0 : 1;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
