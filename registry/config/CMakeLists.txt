knacos_library(config PUBLIC knacos_common knacos_durable PRIVATE nlohmann_json::nlohmann_json PkgConfig::zip yaml-cpp)
