# Defines Sluice::sluice. The libraries are static, so what they use must be linked too.

include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(Protobuf)
find_dependency(Snappy)
find_dependency(TBB)

include(${CMAKE_CURRENT_LIST_DIR}/SluiceTargets.cmake)
