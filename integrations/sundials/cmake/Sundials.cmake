# Finds SUNDIALS, and sets sundials_core (its base target), sundials_library and sundials_single.

find_package(SUNDIALS CONFIG REQUIRED)
message(STATUS "Building for SUNDIALS ${SUNDIALS_VERSION} in ${SUNDIALS_DIR}")
if(SUNDIALS_VERSION VERSION_LESS 6.4)
  message(FATAL_ERROR "warpvec needs SUNDIALS 6.4 or later")
elseif(SUNDIALS_VERSION VERSION_LESS 7)
  set(sundials_library generic)
else()
  set(sundials_library core)
endif()
set(sundials_core SUNDIALS::${sundials_library})

if(TARGET ${sundials_core}_shared)
  set(sundials_file_target ${sundials_core}_shared)
else()
  set(sundials_file_target ${sundials_core}_static)
endif()
get_target_property(sundials_includedirs ${sundials_file_target} INTERFACE_INCLUDE_DIRECTORIES)
find_file(sundials_config sundials/sundials_config.h
  PATHS ${sundials_includedirs} NO_DEFAULT_PATH NO_CACHE REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sundials_config})

file(STRINGS ${sundials_config} sundials_precision REGEX "^#define SUNDIALS_[A-Z]+_PRECISION")
if(sundials_precision MATCHES EXTENDED)
  message(FATAL_ERROR "This SUNDIALS has extended precision; warpvec has single and double")
endif()
string(REGEX MATCH SINGLE sundials_single "${sundials_precision}")
