# Builds the Rust half as the static library warpvec_rust_slots.

find_program(CARGO cargo HINTS $ENV{CARGO_HOME}/bin $ENV{HOME}/.cargo/bin REQUIRED)
set(WARPVEC_CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH
  "Where cargo builds; several build trees may share it, one at a time")

set(rust_archive ${PROJECT_BINARY_DIR}/libwarpvec_rust_slots.a)
# Always run: cargo knows what is stale.
add_custom_target(warpvec_cargo
  COMMAND ${CARGO} rustc --release --lib --crate-type staticlib --no-default-features
    --features warpvec/cuda-12000
    $<$<BOOL:${sundials_single}>:--features=single-precision>
    --config "profile.release.lto='fat'" --config profile.release.codegen-units=1
    --target-dir ${WARPVEC_CARGO_TARGET_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different
    ${WARPVEC_CARGO_TARGET_DIR}/release/libwarpvec_sundials.a ${rust_archive}
  BYPRODUCTS ${rust_archive}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)

find_package(Threads REQUIRED)
add_library(warpvec_rust_slots STATIC IMPORTED)
add_dependencies(warpvec_rust_slots warpvec_cargo)
set_target_properties(warpvec_rust_slots PROPERTIES IMPORTED_LOCATION ${rust_archive}
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};m")

# Makes `target` export the *_Warpvec functions of the headers in ARGN, and nothing else.
function(export_declared_functions target)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(names)
  foreach(header IN LISTS ARGN)
    file(READ ${header} declarations)
    string(REGEX MATCHALL "(N_V|SUN)[A-Za-z]+_Warpvec" declared "${declarations}")
    list(APPEND names ${declared})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(script ${PROJECT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: @names@; local: *; };\n" @ONLY)
  # The linker would otherwise leave in the archive the functions that the glue does not call.
  list(TRANSFORM names PREPEND LINKER:--undefined=)
  target_link_options(${target} PRIVATE ${names} LINKER:--version-script=${script} LINKER:--gc-sections)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()
