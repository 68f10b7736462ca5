knacos_library(server
  PUBLIC knacos_api_auth knacos_api_config knacos_api_core knacos_api_naming knacos_net knacos_pods knacos_probes
         knacos_store knacos_store_kubernetes knacos_store_mysql knacos_store_sqlite
  PRIVATE knacos_console)
knacos_program(knacos-registry knacos_server knacos_importer)
