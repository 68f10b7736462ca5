knacos_library(auth PUBLIC knacos_common knacos_durable)
