add_library(harness STATIC harness.c)
target_link_libraries(harness PUBLIC warpvec::sundials SUNDIALS::nvecserial m)

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${_SOURCES})
  target_link_libraries(${name} PRIVATE harness ${_LIBRARIES})
endfunction()

# Registers the command in ARGN as `name`.`backend`, for each back end in the list. `default` names
# none, on a machine with a GPU.
function(add_runs name backends)
  foreach(backend IN LISTS backends)
    string(REPLACE default "" setting ${backend})
    add_test(NAME ${name}.${backend} COMMAND ${ARGN})
    set_tests_properties(${name}.${backend} PROPERTIES
      ENVIRONMENT "WARPVEC_BACKEND=${setting};OMP_WAIT_POLICY=passive"
      LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 120)
  endforeach()
endfunction()

# By its flags: naming the runtime's file makes CMake warn about the copy in a conda prefix.
find_package(OpenMP REQUIRED COMPONENTS C)
add_library(openmp INTERFACE)
target_compile_options(openmp INTERFACE "SHELL:${OpenMP_C_FLAGS}")
target_link_options(openmp INTERFACE "SHELL:${OpenMP_C_FLAGS}")

add_test_program(slots SOURCES slots.c)
add_test_program(utilities SOURCES utilities.c)
add_test_program(pointers SOURCES pointers.c LIBRARIES openmp Threads::Threads)
add_test_program(ownership SOURCES ownership.c)
add_test_program(names SOURCES names.c names_elsewhere.c LIBRARIES SUNDIALS::nvecopenmp)
add_test_program(failures SOURCES failures.c
  LIBRARIES SUNDIALS::cvodes SUNDIALS::arkode SUNDIALS::idas SUNDIALS::kinsol SUNDIALS::nvecmanyvector)
add_test_program(ode SOURCES ode.c problem.c LIBRARIES SUNDIALS::cvodes SUNDIALS::arkode)
add_test_program(algebraic SOURCES algebraic.c problem.c LIBRARIES SUNDIALS::idas SUNDIALS::kinsol)
add_test_program(linear_solver SOURCES linear_solver.c
  LIBRARIES SUNDIALS::cvodes SUNDIALS::idas SUNDIALS::kinsol)
add_runs(utilities "cpu;cuda" utilities)
foreach(name slots pointers ownership names failures ode algebraic linear_solver)
  add_runs(${name} "cpu;cuda;default" ${name})
endforeach()

add_test_program(queues SOURCES queues.c LIBRARIES Threads::Threads)
add_test_program(process SOURCES process.c LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
add_test_program(process_openmp SOURCES process.c LIBRARIES openmp Threads::Threads ${CMAKE_DL_LIBS})
foreach(name queues process process_openmp)
  add_runs(${name} cpu ${name})
endforeach()

add_test_program(placement SOURCES placement.c LIBRARIES SUNDIALS::cvodes ${CMAKE_DL_LIBS})
add_runs(placement default placement)

if(TARGET ${sundials_core}_shared)
  add_test_program(mismatch SOURCES mismatch.c)
  add_runs(mismatch cpu mismatch)
endif()

if(TARGET SUNDIALS::nvecmpiplusx)
  find_package(MPI REQUIRED COMPONENTS C)
  add_test_program(mpiplusx SOURCES mpiplusx.c
    LIBRARIES SUNDIALS::nvecmpiplusx SUNDIALS::arkode SUNDIALS::cvodes MPI::MPI_C)
  foreach(ranks 1 2 3)
    add_runs(mpiplusx${ranks} "cpu;cuda"
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:mpiplusx>)
    # Lets Open MPI run as root and on few cores, and keeps it on this machine.
    set_property(TEST mpiplusx${ranks}.cpu mpiplusx${ranks}.cuda APPEND PROPERTY ENVIRONMENT
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  endforeach()
endif()

if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_test_program(device SOURCES device.cu LIBRARIES SUNDIALS::cvodes)
  add_test_program(nveccuda SOURCES nveccuda.cu nveccuda_elsewhere.cu
    LIBRARIES SUNDIALS::cvodes warpvec::nveccuda)
  add_test_program(nveccuda_streams SOURCES nveccuda_streams.cu LIBRARIES warpvec::nveccuda Threads::Threads)
  foreach(name device nveccuda nveccuda_streams)
    add_runs(${name} cuda ${name})
  endforeach()
  add_test_program(placement_with_kernels SOURCES placement_with_kernels.cu LIBRARIES SUNDIALS::cvodes)
  add_runs(placement_with_kernels default placement_with_kernels)

  # Each runs with a libcuda.so of its own, which passes all but a few calls on to the driver.
  find_package(CUDAToolkit REQUIRED)
  foreach(name full_gpu wsl_gpu hmm_gpu)
    add_test_program(${name} SOURCES limits.cu LIBRARIES warpvec::nveccuda)
    add_library(${name}_driver MODULE other_gpu.c)
    target_link_libraries(${name}_driver PRIVATE CUDA::cuda_driver ${CMAKE_DL_LIBS})
    target_link_options(${name}_driver PRIVATE LINKER:--no-as-needed)
    set_target_properties(${name}_driver PROPERTIES
      OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${name}_driver SKIP_BUILD_RPATH ON)
    add_runs(${name} cuda ${name})
    set_property(TEST ${name}.cuda PROPERTY ENVIRONMENT_MODIFICATION
      LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/${name}_driver)
  endforeach()
  set_property(TARGET wsl_gpu wsl_gpu_driver PROPERTY COMPILE_DEFINITIONS WITHOUT_CONCURRENT_ACCESS)
  set_property(TARGET hmm_gpu hmm_gpu_driver PROPERTY COMPILE_DEFINITIONS WITH_HMM)

  if(TARGET SUNDIALS::nveccuda)
    add_library(real_cuda_elsewhere STATIC real_cuda_elsewhere.cu)
    target_link_libraries(real_cuda_elsewhere PRIVATE SUNDIALS::nveccuda)
    add_test_program(real_cuda SOURCES real_cuda.cu LIBRARIES warpvec::nveccuda real_cuda_elsewhere)
    add_runs(real_cuda cuda real_cuda)
  endif()
endif()
