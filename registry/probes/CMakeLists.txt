pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
knacos_library(probes PUBLIC knacos_naming PRIVATE PkgConfig::mariadb absl::cleanup)
