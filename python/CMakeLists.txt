# Builds the package in this folder of the build tree, where Python can import it, and installs its
# compiled parts into a wheel.

find_package(Python 3.10 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.9 CONFIG REQUIRED)

set(is_unity ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)  # For nanobind's own library.
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp bindings/*.cpp)
nanobind_add_module(sluice_python
  STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN sluice ${sources})
sluice_configure(sluice_python)
target_include_directories(sluice_python PRIVATE .)
set(package ${CMAKE_CURRENT_BINARY_DIR}/sluice)
set_target_properties(sluice_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD "${is_unity}")
target_compile_definitions(sluice_python PRIVATE
  SLUICE_VERSION="${PROJECT_VERSION}" NPY_NO_DEPRECATED_API=NPY_1_22_API_VERSION)
target_link_libraries(sluice_python PRIVATE Sluice::sluice fmt::fmt Python::NumPy)
# It exports only its entry point, so that no library in the process can take over a part of it.
target_link_options(sluice_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(GLOB modules CONFIGURE_DEPENDS sluice/*.py sluice/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(NOT SLUICE_SANITIZERS)
  nanobind_add_stub(sluice_python_stubs MODULE sluice._core RECURSIVE
    OUTPUT_PATH ${package} OUTPUT ${package}/_core/__init__.pyi ${package}/_core/v1.pyi
    PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS sluice_python)
elseif(SLUICE_BUILD_TESTS)
  # The interpreter is not instrumented, so the sanitizer's library must be loaded before it, and
  # with the one that throws exceptions. Python frees little at exit, so leaks are not looked for.
  foreach(library IN ITEMS libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so libstdc++.so)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preloaded "${path}:")
  endforeach()
  add_test(NAME python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=${preloaded} ASAN_OPTIONS=detect_leaks=0
            PYTHONMALLOC=malloc PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
            ${Python_EXECUTABLE} -m pytest --quiet --capture=sys -m "not installed")
endif()

if(SKBUILD)
  install(TARGETS sluice_python DESTINATION sluice)
  install(DIRECTORY ${package}/_core DESTINATION sluice)
  install(TARGETS sluice_command DESTINATION sluice/bin)
  install(FILES _sluice_command.py DESTINATION .)
endif()
