# Stands in for the project when the tests make a wheel. It installs what BUILT holds by the project's own rules, and
# so compiles nothing again.
cmake_minimum_required(VERSION 3.22)
project(prebuilt NONE)
add_custom_target(seq_python)
install(SCRIPT ${BUILT}/python/cmake_install.cmake COMPONENT wheel)
