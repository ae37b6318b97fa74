# The race against SUNDIALS' own vectors. scripts/race builds a SUNDIALS that has all of them.
cmake_minimum_required(VERSION 3.24)
project(warpvec-race C CXX)

option(RACE_CUDA "Race NVECTOR_CUDA too" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
# The program and its warpvec/ directory can be copied to the machine with the GPU.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(RACE_CUDA)
  enable_language(CUDA)
endif()

find_package(CLI11 2 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C CXX)
find_package(SUNDIALS 7.1 REQUIRED)
add_subdirectory(.. warpvec EXCLUDE_FROM_ALL)

add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall$<SEMICOLON>-Wextra>)

add_executable(race
  arena.cpp arena_cpu.cpp count_traffic.cpp main.cpp operands.cpp operations.cpp problems.cpp
  race_operations.cpp race_solves.cpp solve.cpp solvers.cpp)
target_link_libraries(race PRIVATE
  warpvec::sundials CLI11::CLI11 OpenMP::OpenMP_CXX
  SUNDIALS::arkode SUNDIALS::cvode SUNDIALS::ida SUNDIALS::nvecopenmp SUNDIALS::nvecserial)

if(RACE_CUDA)
  function(add_cuda_program name vector)
    add_library(${name} OBJECT cuda_program.cu)
    target_compile_definitions(${name} PRIVATE RACE_PROGRAM=${name})
    target_link_libraries(${name} PRIVATE ${vector} warpvec::sundials)
    target_sources(race PRIVATE $<TARGET_OBJECTS:${name}>)
  endfunction()
  add_cuda_program(original_program SUNDIALS::nveccuda)
  add_cuda_program(recompiled_program warpvec::nveccuda)

  target_sources(race PRIVATE arena_cuda.cu)
  target_compile_definitions(race PRIVATE RACE_CUDA)
  # CVODE brings stubs with the names of its fused kernels. The whole archive keeps them out.
  target_link_libraries(race PRIVATE
    $<LINK_LIBRARY:WHOLE_ARCHIVE,SUNDIALS::cvode_fused_cuda_static> SUNDIALS::nveccuda)
endif()
