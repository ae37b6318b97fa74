# A project outside the tree, which builds the example against the installed package.
cmake_minimum_required(VERSION 3.22)
project(logistic LANGUAGES C)

find_package(warpvec REQUIRED)
add_executable(logistic logistic.c)
target_link_libraries(logistic PRIVATE warpvec::sundials SUNDIALS::cvode m)
