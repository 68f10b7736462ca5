knacos_library(api_auth PUBLIC knacos_api knacos_auth)
