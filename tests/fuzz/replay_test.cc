#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "common/files.h"
#include "tests/fuzz/targets.h"

namespace knacos::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

class ReplayTest : public testing::TestWithParam<Target> {};

TEST_P(ReplayTest, SeedsAndFindingsKeepTheProperties) {
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(std::filesystem::path(INPUTS) / GetParam().name)) {
    const std::string input = *ReadFile(file.path());
    EXPECT_NO_THROW(GetParam().run(input)) << file.path();
    ++files;
  }
  EXPECT_GT(files, 0);
}

// Too large for the fuzzer to reach, or to keep as a file.
TEST(LargeInputTest, DeepNestingOverflowsNoStack) {
  const std::string nest = std::string(45'000, '[') + std::string(45'000, ']');
  EXPECT_NO_THROW(Backup("{\"knacosBackup\":1}\n{\"sha256\":\"\",\"history\":" + nest + "}\n"));
  EXPECT_NO_THROW(Annotations("service\na\fmetadata\n" + nest));
}

INSTANTIATE_TEST_SUITE_P(Fuzz, ReplayTest, testing::ValuesIn(kTargets), testing::PrintToStringParamName());

}  // namespace
}  // namespace knacos::fuzz
