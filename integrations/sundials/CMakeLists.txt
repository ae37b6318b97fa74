cmake_minimum_required(VERSION 3.22)
project(warpvec VERSION 0.1.0 LANGUAGES C DESCRIPTION "warpvec as a SUNDIALS N_Vector")

option(WARPVEC_OPENMP "Run CPU work on the program's OpenMP threads, if it has any" ON)
option(WARPVEC_BUILD_TESTS "Build the tests; set CMAKE_CUDA_COMPILER to include those with kernels" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Sundials.cmake)
include(cmake/RustSlots.cmake)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wall$<SEMICOLON>-Wextra>)

add_library(warpvec_sundials SHARED glue/nvector_warpvec.c glue/sunlinsol_warpvec.c)
add_library(warpvec::sundials ALIAS warpvec_sundials)
target_include_directories(warpvec_sundials PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(warpvec_sundials PUBLIC ${sundials_core} PRIVATE warpvec_rust_slots)
set_target_properties(warpvec_sundials PROPERTIES EXPORT_NAME sundials C_STANDARD 11
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON)
export_declared_functions(warpvec_sundials
  ${PROJECT_SOURCE_DIR}/include/nvector/nvector_warpvec.h
  ${PROJECT_SOURCE_DIR}/include/sunlinsol/sunlinsol_warpvec.h)

# The workers are never joined, so the library must stay loaded.
target_link_options(warpvec_sundials PRIVATE LINKER:-z,nodelete)
target_compile_definitions(warpvec_sundials PRIVATE $<$<NOT:$<BOOL:${WARPVEC_OPENMP}>>:WARPVEC_NO_OPENMP>)

# These two folders have headers with the names of SUNDIALS' own. Each gets a plain -I, since CMake
# would pass an imported include directory as -isystem, and so perhaps after that of SUNDIALS.
set(shadows_includedir ${CMAKE_INSTALL_INCLUDEDIR}/warpvec-shadows)
target_compile_options(warpvec_sundials INTERFACE
  $<BUILD_INTERFACE:-I${PROJECT_SOURCE_DIR}/include-shadows>
  $<INSTALL_INTERFACE:-I$<INSTALL_PREFIX>/${shadows_includedir}>)

set(nveccuda_includedir ${CMAKE_INSTALL_INCLUDEDIR}/warpvec-nveccuda)
add_library(warpvec_nveccuda INTERFACE)
add_library(warpvec::nveccuda ALIAS warpvec_nveccuda)
target_compile_options(warpvec_nveccuda INTERFACE
  $<BUILD_INTERFACE:-I${PROJECT_SOURCE_DIR}/include-nveccuda>
  $<INSTALL_INTERFACE:-I$<INSTALL_PREFIX>/${nveccuda_includedir}>)
target_link_libraries(warpvec_nveccuda INTERFACE warpvec_sundials)
set_target_properties(warpvec_nveccuda PROPERTIES EXPORT_NAME nveccuda)

include(cmake/Install.cmake)

if(WARPVEC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
