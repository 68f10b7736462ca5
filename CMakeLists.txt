cmake_minimum_required(VERSION 3.25)
project(knacos VERSION 0.1.0 LANGUAGES C CXX)

include(CTest)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

file(GLOB_RECURSE lists CONFIGURE_DEPENDS common/CMakeLists.txt kube/CMakeLists.txt controller/CMakeLists.txt
     registry/CMakeLists.txt)
if(BUILD_TESTING)
  file(GLOB_RECURSE test_lists CONFIGURE_DEPENDS tests/CMakeLists.txt)
endif()
foreach(list IN LISTS lists test_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
