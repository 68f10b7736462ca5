knacos_library(api_naming PUBLIC knacos_api knacos_directory PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
