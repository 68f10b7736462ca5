knacos_library(api PUBLIC knacos_common knacos_transport knacos_auth PRIVATE simdjson::simdjson)
