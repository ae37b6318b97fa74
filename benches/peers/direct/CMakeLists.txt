# CVODE with direct solvers, for the benchmark `stiff`. ./build says where SUNDIALS' source is.
cmake_minimum_required(VERSION 3.24)
project(warpvec-direct C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
add_subdirectory(${SUNDIALS_SOURCE} sundials EXCLUDE_FROM_ALL)

add_executable(band band.cpp)
target_link_libraries(band PRIVATE SUNDIALS::cvode)

if(ENABLE_CUDA)
  enable_language(CUDA)
  add_executable(batched_qr batched_qr.cu)
  target_link_libraries(batched_qr PRIVATE SUNDIALS::cvode SUNDIALS::nveccuda SUNDIALS::sunlinsolcusolversp)
endif()
