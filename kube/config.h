#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/status.h"

namespace knacos::kube {

// Text that is given in place, or a file that is read again from time to time.
struct TextOrFile {
  std::string text;
  std::string file;
};

// A kubeconfig's credential plugin.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  bool provide_cluster_info = false;
};

// Where the API server is, and who we are to it.
struct Config {
  std::string server;  // https://host[:port][/prefix]
  TextOrFile ca;
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  std::string proxy_url;

  TextOrFile token;
  TextOrFile certificate;
  TextOrFile key;
  std::optional<ExecPlugin> exec;

  std::string ns = "default";  // The pod's namespace, or the context's.
};

// The first of: the file `kubeconfig`, unless that is empty; the files in KUBECONFIG; the pod's service account;
// ~/.kube/config.
Result<Config> LoadConfig(const std::string& kubeconfig = {});

// The current context of these files merged, skipping those that do not exist. The first file to define a name wins.
Result<Config> LoadKubeconfig(const std::vector<std::string>& files);

Result<Config> LoadPodConfig(const std::string& host, const std::string& port, const std::string& account_dir);

}  // namespace knacos::kube
