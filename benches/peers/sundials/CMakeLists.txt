# The C programs of the race against SUNDIALS' own vectors. ./build makes a SUNDIALS that has them all.
cmake_minimum_required(VERSION 3.24)
project(warpvec-race C CXX)

option(RACE_CUDA "Race NVECTOR_CUDA too" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The library and its warpvec/ directory can be copied to the machine with the GPU.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(RACE_CUDA)
  enable_language(CUDA)
endif()

find_package(OpenMP REQUIRED COMPONENTS C CXX)
find_package(SUNDIALS 7.1 REQUIRED)
add_subdirectory(../../../integrations/sundials warpvec EXCLUDE_FROM_ALL)

add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall$<SEMICOLON>-Wextra>)

add_library(race MODULE arena_cpu.cpp entry.cpp race.cpp slots.cpp solve.cpp solvers.cpp)
target_link_options(race PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
target_link_libraries(race PRIVATE
  warpvec::sundials OpenMP::OpenMP_CXX
  SUNDIALS::arkode SUNDIALS::cvode SUNDIALS::ida SUNDIALS::nvecopenmp SUNDIALS::nvecserial)

if(RACE_CUDA)
  function(add_cuda_program name vector is_peer)
    add_library(${name} OBJECT cuda_program.cu)
    target_compile_definitions(${name} PRIVATE RACE_PROGRAM=${name} RACE_IS_PEER=${is_peer})
    target_link_libraries(${name} PRIVATE ${vector} warpvec::sundials)
    target_sources(race PRIVATE $<TARGET_OBJECTS:${name}>)
  endfunction()
  add_cuda_program(original_program SUNDIALS::nveccuda true)
  add_cuda_program(recompiled_program warpvec::nveccuda false)

  target_sources(race PRIVATE arena_cuda.cu)
  target_compile_definitions(race PRIVATE RACE_CUDA)
  # CVODE brings stubs with the names of its fused kernels. The whole archive keeps them out.
  target_link_libraries(race PRIVATE
    $<LINK_LIBRARY:WHOLE_ARCHIVE,SUNDIALS::cvode_fused_cuda_static> SUNDIALS::nveccuda)
endif()
