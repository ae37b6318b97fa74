add_library(harness STATIC harness.c)
target_link_libraries(harness PUBLIC warpvec::sundials SUNDIALS::nvecserial m)

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${_SOURCES})
  target_link_libraries(${name} PRIVATE harness ${_LIBRARIES})
endfunction()

# Registers the command in ARGN as `name`.`backend`, for each back end in the list.
function(add_runs name backends)
  foreach(backend IN LISTS backends)
    add_test(NAME ${name}.${backend} COMMAND ${ARGN})
    set_tests_properties(${name}.${backend} PROPERTIES
      ENVIRONMENT "WARPVEC_BACKEND=${backend};OMP_WAIT_POLICY=passive"
      LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 120)
  endforeach()
endfunction()

add_test_program(slots SOURCES slots.c)
add_test_program(utilities SOURCES utilities.c)
add_test_program(pointers SOURCES pointers.c LIBRARIES warpvec_openmp)
add_test_program(failures SOURCES failures.c LIBRARIES SUNDIALS::cvodes)
add_test_program(ode SOURCES ode.c problem.c LIBRARIES SUNDIALS::cvodes SUNDIALS::arkode)
add_test_program(algebraic SOURCES algebraic.c problem.c LIBRARIES SUNDIALS::idas SUNDIALS::kinsol)
foreach(name slots utilities pointers failures ode algebraic)
  add_runs(${name} "cpu;cuda" ${name})
endforeach()

add_test_program(queues SOURCES queues.c LIBRARIES Threads::Threads)
add_runs(queues cpu queues)

add_test(NAME assigned_data COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_C_COMPILER} -fsyntax-only ${CMAKE_CURRENT_SOURCE_DIR}/assigned_data.c
    "-I$<JOIN:$<TARGET_PROPERTY:harness,INCLUDE_DIRECTORIES>,;-I>")
set_tests_properties(assigned_data PROPERTIES ENVIRONMENT LC_ALL=C LABELS cpu
  PASS_REGULAR_EXPRESSION "lvalue required|not assignable")

if(TARGET ${sundials_core}_shared)
  add_test_program(mismatch SOURCES mismatch.c)
  add_runs(mismatch cpu mismatch)
endif()

if(TARGET SUNDIALS::nvecmpiplusx)
  find_package(MPI REQUIRED COMPONENTS C)
  add_test_program(mpiplusx SOURCES mpiplusx.c
    LIBRARIES SUNDIALS::nvecmpiplusx SUNDIALS::cvodes MPI::MPI_C)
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
  add_test_program(nveccuda SOURCES nveccuda.cu LIBRARIES SUNDIALS::cvodes warpvec::nveccuda)
  add_runs(device cuda device)
  add_runs(nveccuda cuda nveccuda)
endif()
