# The C program that src/bin/neighbours.rs runs, as three kinds of program.
cmake_minimum_required(VERSION 3.22)
project(warpvec-neighbour C)

find_package(SUNDIALS CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
add_subdirectory(../../../integrations/sundials warpvec EXCLUDE_FROM_ALL)

foreach(kind plain openmp cuda)
  add_executable(${kind} program.c)
  target_link_libraries(${kind} PRIVATE
    warpvec::sundials SUNDIALS::cvode SUNDIALS::nvecserial Threads::Threads m)
endforeach()
# warpvec goes by what a program has, so neither of these needs to use it.
target_link_options(openmp PRIVATE LINKER:--no-as-needed "SHELL:${OpenMP_C_FLAGS}")
target_compile_definitions(cuda PRIVATE CUDA_VERSION)
