find_package(Protobuf REQUIRED)
find_package(Snappy REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_library(SLUICE_minizip_LIBRARY minizip REQUIRED)  # Debian ships no CMake package for it.

sluice_add_folder(formats USES sluice_core protobuf::libprotobuf Snappy::snappy ${SLUICE_minizip_LIBRARY}
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

protobuf_generate_cpp(generated_sources generated_headers
  sluice_example.proto sluice_graph.proto sluice_model.proto)
target_sources(sluice_formats PRIVATE ${generated_sources} ${generated_headers})
target_include_directories(sluice_formats SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(${generated_sources} PROPERTIES
  COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)
