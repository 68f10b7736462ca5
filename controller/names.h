#pragma once

#include "kube/object.h"

// The kinds, labels and ports that the operator deals in.
namespace knacos::controller {

using kube::BoolField;
using kube::Field;
using kube::FindCondition;
using kube::IntField;
using kube::Json;
using kube::ObjectKey;
using kube::Resource;
using kube::TextField;

inline constexpr Resource kNacosClusters{"knacos.io/v1alpha1", "NacosCluster", "nacosclusters"};
inline constexpr Resource kNacosConfigs{"knacos.io/v1alpha1", "NacosConfig", "nacosconfigs"};
inline constexpr Resource kNacosRecords{"knacos.io/v1alpha1", "NacosRecord", "nacosrecords"};
inline constexpr Resource kSecrets{"v1", "Secret", "secrets"};
inline constexpr Resource kConfigMaps{"v1", "ConfigMap", "configmaps"};
inline constexpr Resource kServices{"v1", "Service", "services"};
inline constexpr Resource kServiceAccounts{"v1", "ServiceAccount", "serviceaccounts"};
inline constexpr Resource kStatefulSets{"apps/v1", "StatefulSet", "statefulsets"};
inline constexpr Resource kRoles{"rbac.authorization.k8s.io/v1", "Role", "roles"};
inline constexpr Resource kRoleBindings{"rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"};
inline constexpr Resource kClusterRoleBindings{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding",
                                               "clusterrolebindings"};
inline constexpr Resource kDisruptionBudgets{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
inline constexpr Resource kNetworkPolicies{"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"};
inline constexpr Resource kServiceMonitors{"monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors"};

inline constexpr const char* kProgram = "knacos-controller";
inline constexpr const char* kMemberContainer = "knacos";

inline constexpr const char* kNameLabel = "app.kubernetes.io/name";
inline constexpr const char* kManagedByLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kClusterLabel = "knacos.io/cluster";
inline constexpr const char* kClusterNamespaceLabel = "knacos.io/cluster-namespace";
inline constexpr const char* kConsentLabel = "knacos.io/watched-by";
inline constexpr const char* kTemplateHashAnnotation = "knacos.io/template-hash";
inline constexpr const char* kAccountUidAnnotation = "knacos.io/account-uid";
inline constexpr const char* kDesiredHashAnnotation = "knacos.io/desired-hash";
inline constexpr const char* kDeleteDataFinalizer = "knacos.io/delete-data";
inline constexpr const char* kConfigFinalizer = "knacos.io/release-config";

inline constexpr int kHttpPort = 8848;
inline constexpr int kGrpcOffset = 1000;  // SDKs add this to whatever HTTP port they are given.
inline constexpr int kGrpcPort = kHttpPort + kGrpcOffset;
inline constexpr int kPeerPort = kHttpPort + 1001;
inline constexpr int kMetricsPort = kHttpPort + 1002;

}  // namespace knacos::controller
