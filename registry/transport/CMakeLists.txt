knacos_library(transport PUBLIC knacos_common)
