knacos_library(store_kubernetes PUBLIC knacos_durable knacos_kube PRIVATE OpenSSL::Crypto)
