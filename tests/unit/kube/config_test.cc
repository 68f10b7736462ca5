#include "kube/config.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tests/unit/kube/fake_server.h"

namespace knacos::kube {
namespace {

using testing::HasSubstr;

constexpr const char* kContext = R"(
current-context: c
contexts: [{name: c, context: {cluster: k, user: u, namespace: shop}}]
)";
constexpr const char* kCluster = "clusters: [{name: k, cluster: {server: 'https://api'}}]\n";

Result<Config> WithUser(const Folder& folder, const std::string& user) {
  return LoadKubeconfig(
      {folder.Write("config", std::string(kContext) + kCluster + "users: [{name: u, user: " + user + "}]")});
}

TEST(KubeconfigTest, TheFirstFileToDefineANameWinsItWholeAndPathsStartAtTheirFile) {
  const Folder folder;
  const Result<Config> config = LoadKubeconfig({folder.Path("missing"), folder.Write("empty", ""),
                                                folder.Write("a/config", std::string(kContext) + R"(
users: [{name: u, user: {tokenFile: token, client-key: /abs/key, client-certificate-data: UEVN}}])"),
                                                folder.Write("b/config", R"(
current-context: other
users: [{name: u, user: {token: ignored}}]
clusters:
- name: k
  cluster: {server: api:6443, certificate-authority: ca.crt, tls-server-name: n, proxy-url: 'http://p:1',
            insecure-skip-tls-verify: true})")});
  ASSERT_TRUE(config.ok()) << config.status().message();
  EXPECT_EQ(config->server, "https://api:6443");
  EXPECT_EQ(config->ns, "shop");
  EXPECT_EQ(config->token.text, "");
  EXPECT_EQ(config->token.file, folder.Path("a/token"));
  EXPECT_EQ(config->key.file, "/abs/key");
  EXPECT_EQ(config->certificate.text, "PEM");
  EXPECT_EQ(config->ca.file, folder.Path("b/ca.crt"));
  EXPECT_EQ(config->tls_server_name, "n");
  EXPECT_EQ(config->proxy_url, "http://p:1");
  EXPECT_TRUE(config->insecure_skip_tls_verify);
}

TEST(KubeconfigTest, ReadsAFileSavedOnWindows) {
  const Folder folder;
  const std::string text =
      std::string("\xEF\xBB\xBF") + kContext + kCluster + "users:\n- name: u\n  user:\n    token: t\n";
  const Result<Config> config = LoadKubeconfig({folder.Write("config", absl::StrReplaceAll(text, {{"\n", "\r\n"}}))});
  EXPECT_EQ(config->token.text, "t");
}

TEST(KubeconfigTest, ReadsAPlugin) {
  const Folder folder;
  const Result<Config> config =
      WithUser(folder, "{exec: {apiVersion: v, command: ./get, args: [a, 1], env: [{name: K, value: V}]}}");
  const ExecPlugin plugin = config->exec.value_or(ExecPlugin{});
  EXPECT_EQ(plugin.command, folder.Path("./get"));
  EXPECT_THAT(plugin.args, testing::ElementsAre("a", "1"));
  EXPECT_EQ(plugin.env.at("K"), "V");
  EXPECT_TRUE(WithUser(folder, "{exec: {apiVersion: v, command: get, args: null, env: null}}").ok());
}

TEST(KubeconfigTest, NamesWhatIsWrongOrUnsupported) {
  const Folder folder;
  for (const auto& [user, cause] : std::map<std::string, std::string>{{"{as: admin}", "`as`"},
                                                                      {"{auth-provider: {name: x}}", "`auth-provider`"},
                                                                      {"{username: a}", "`username`"},
                                                                      {"{client-key-data: '%'}", "not base64"},
                                                                      {"{token: [a]}", "wrong type"},
                                                                      {"{exec: {}}", "needs a command"},
                                                                      {"{", "is not a kubeconfig"}}) {
    EXPECT_THAT(WithUser(folder, user).status().message(), HasSubstr(cause));
  }
  EXPECT_THAT(LoadKubeconfig({folder.Write("c", kContext)}).status().message(), HasSubstr("no cluster \"k\""));
  EXPECT_THAT(LoadKubeconfig({folder.Write("c", kCluster)}).status().message(), HasSubstr("no current-context"));
  EXPECT_THAT(LoadKubeconfig({folder.Write("c", "text")}).status().message(), HasSubstr("is not a kubeconfig"));
  EXPECT_THAT(LoadConfig(folder.Path("absent")).status().message(), HasSubstr(folder.Path("absent")));
}

TEST(PodConfigTest, BracketsAnIpv6HostAndReadsTheNamespace) {
  const Folder folder;
  EXPECT_THAT(LoadPodConfig("fd00::1", "443", folder.Path("")).status().message(), HasSubstr("no service account"));
  folder.Write("namespace", "shop\n");
  const Result<Config> config = LoadPodConfig("fd00::1", "443", folder.Path(""));
  EXPECT_EQ(config->server, "https://[fd00::1]:443");
  EXPECT_EQ(config->ns, "shop");
  EXPECT_FALSE(LoadPodConfig("10.0.0.1", "https", folder.Path("")).ok());
}

}  // namespace
}  // namespace knacos::kube
