knacos_library(api_core PUBLIC knacos_api)
