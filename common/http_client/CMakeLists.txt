knacos_library(http_client PUBLIC knacos_common PRIVATE cpprest Boost::headers OpenSSL::SSL)

# cpprestsdk's headers use a stream of char as one of uint8_t, and their adapter does not compile for uint8_t itself.
if(KNACOS_SANITIZE MATCHES undefined)
  target_compile_options(knacos_http_client PRIVATE -fno-sanitize=vptr)
endif()
