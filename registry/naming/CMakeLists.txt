knacos_library(naming PUBLIC knacos_common)
