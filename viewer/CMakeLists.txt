sluice_add_folder(viewer USES sluice_core sluice_control_flow sluice_executor sluice_gradients
  sluice_analysis)

# The page's files become one string. Its modules are simply joined, main.js last, so their
# top-level names must differ, and none may rename what it imports.
file(GLOB modules CONFIGURE_DEPENDS page/*.js page/model/*.js page/layout/*.js page/picture/*.js
  page/panels/*.js)
list(FILTER modules EXCLUDE REGEX "/(main|eslint\\.config)\\.js$")
list(APPEND modules page/main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${modules} page/index.html page/style.css)

set(SCRIPT "")
foreach(module IN LISTS modules)
  file(READ ${module} code)
  string(REGEX REPLACE "\nimport [^;]*;" "" code "${code}")
  string(REPLACE "\nexport {};" "" code "${code}")
  string(REPLACE "\nexport " "\n" code "${code}")
  string(APPEND SCRIPT "${code}")
endforeach()
file(READ page/style.css STYLE)
file(READ page/index.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)

target_include_directories(sluice_viewer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(sluice_viewer PRIVATE -Wno-overlength-strings)
# So that a change to the page compiles nothing else.
set_source_files_properties(page_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
