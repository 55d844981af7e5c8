# Each file is a program, and a test that it prints what follows its "// Output:" line.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT SLUICE_HAS_ASIO_CANCELLATION)
  list(FILTER sources EXCLUDE REGEX "_asynchronous.cpp$")
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  sluice_configure(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE Sluice::sluice sluice_asio)
  target_compile_options(${name} PRIVATE -O0)  # The time goes in the library.
  sluice_check_docs(example_${name} example $<TARGET_FILE:${name}> ${source})
endforeach()

# Each listing ends with commands, and what they must print.
add_test(NAME example_listings
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/course.py check $<TARGET_FILE:sluice_command>)
