# A project of a user's. scripts/check-install builds it outside the checkout.

cmake_minimum_required(VERSION 3.22)
project(Host LANGUAGES CXX)

if(SLUICE_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Sluice GIT_REPOSITORY ${SLUICE_REPOSITORY} GIT_TAG ${SLUICE_COMMIT})
  FetchContent_MakeAvailable(Sluice)
else()
  find_package(Sluice 0.0.1 REQUIRED) # Any later version must be accepted.
endif()
find_package(Eigen3 REQUIRED NO_MODULE)

# Only position-independent code can go into a shared library. This one has an Eigen of its own,
# with no vector instructions and so with other alignments than Sluice's.
add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE Sluice::sluice Eigen3::Eigen)
target_compile_definitions(plugin PRIVATE EIGEN_DONT_VECTORIZE EIGEN_MAX_ALIGN_BYTES=0)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE plugin)
