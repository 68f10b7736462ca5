knacos_library(durable PUBLIC knacos_common)
