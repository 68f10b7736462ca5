#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/clock.h"
#include "controller/cluster.h"
#include "controller/names.h"
#include "controller/rollout.h"

// What the operator tells users. No I/O.
namespace knacos::controller {

struct Condition {
  std::string type;
  bool status = false;
  std::string reason;
  std::string message;
};

// What one reconcile saw and did.
struct Findings {
  Fleet fleet;
  RolloutPlan plan;
  std::vector<Problem> problems;
  std::vector<Problem> ungranted_sources;
  int node_port = 0;
  std::string load_balancer;  // Its host name or address.
};

// Ready, Progressing and Degraded, and PodSourcesGranted if the spec names another namespace.
std::vector<Condition> ClusterConditions(const Cluster& cluster, const Findings& findings);

// As they go into a status. A condition keeps the transition time that it has in `object`, unless its status differs.
Json BuildConditions(const std::vector<Condition>& conditions, const Json& object, int64_t generation, WallMillis now);

// `current` is the NacosCluster whose status this will replace.
Json BuildClusterStatus(const Cluster& cluster, const Findings& findings, const Json& current);

// The body of an apply that gives `object` this status, unless it has been replaced by another of its name.
Json StatusUpdate(const Resource& resource, const Json& object, const Json& status);

}  // namespace knacos::controller
