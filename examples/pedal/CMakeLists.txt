cmake_minimum_required(VERSION 3.22)
project(pedal LANGUAGES C)

set(WEIGHTS $ENV{HOME}/.cache/seq/results/guitar/weights.safetensors CACHE FILEPATH "The trained weights")

find_package(Seq REQUIRED)
seq_add_library(guitar ../guitar/guitar.seq ${WEIGHTS} CPU native)

add_executable(pedal pedal.c)
target_link_libraries(pedal PRIVATE guitar)
