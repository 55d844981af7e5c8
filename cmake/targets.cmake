# How every target of the project is compiled.

find_program(SLUICE_CCACHE ccache)
if(SLUICE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Paths are made relative, so that every checkout shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${SLUICE_CCACHE})
endif()

# Gives a target the project's language, warnings and sanitizers.
function(sluice_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough
    $<$<BOOL:${SLUICE_WARNINGS_AS_ERRORS}>:-Werror>
    # GCC 12 reports overlaps that cannot happen in std::string's operator+.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  if(CMAKE_UNITY_BUILD)
    # GCC takes the files that a unity file includes for headers.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(SLUICE_SANITIZERS)
    target_compile_options(${target} PRIVATE
      -fsanitize=${SLUICE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer
      # Clang 14 cannot compile a coroutine with this check.
      $<$<AND:$<CXX_COMPILER_ID:Clang>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,15>>:-fno-sanitize=function>)
    target_link_options(${target} PUBLIC -fsanitize=${SLUICE_SANITIZERS})
  endif()
endfunction()

# For code that computes on elements.
add_library(sluice_simd_loops INTERFACE)
target_compile_options(sluice_simd_loops INTERFACE
  # A formula must round alike for scalars and vectors, so multiplies and adds fuse only on request.
  -ffp-contract=off
  # These let plain loops be vectorised, and change no result.
  -fopenmp-simd -fno-math-errno -fno-trapping-math
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)

# Makes the library sluice_<name> from the current folder. It may use only what is listed.
function(sluice_add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  set(target sluice_${name})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp */*/*.cpp)  # Not as deep as node_modules.
  add_library(${target} STATIC ${sources})
  sluice_configure(${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt $<BUILD_INTERFACE:Boost::headers> ${arg_USES})
  target_compile_options(${target} PRIVATE
    -fno-semantic-interposition $<$<BOOL:${SLUICE_NATIVE}>:-march=native>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # GCC's generic tuning clears small structs with `rep stos`, which is slow to start.
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-mstringop-strategy=libcall>)
  endif()
  target_link_libraries(sluice INTERFACE ${target})
endfunction()
