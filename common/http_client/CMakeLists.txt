knacos_library(http_client PUBLIC knacos_common PRIVATE cpprest Boost::headers OpenSSL::SSL)
