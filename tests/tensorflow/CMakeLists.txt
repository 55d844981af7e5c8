# Not a test, since check.py needs TensorFlow. See docs/development.md.
add_executable(write_programs EXCLUDE_FROM_ALL write_programs.cpp)
sluice_configure(write_programs)
target_include_directories(write_programs PRIVATE ..)
target_link_libraries(write_programs PRIVATE sluice_random_programs Sluice::sluice)
