knacos_library(net
  PUBLIC knacos_common knacos_transport
  PRIVATE knacos_http_client Boost::headers OpenSSL::SSL PkgConfig::nghttp2)
