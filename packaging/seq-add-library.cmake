# seq_add_library(NAME FILE WEIGHTS [STATIC | SHARED] [LOADABLE] [PRECISION type] [CPU name] [TARGET triple]
#                 [CALLS kind] [PREFIX prefix] [DEFINES name=value...])
#
# Makes the target NAME, a library of the program FILE with WEIGHTS built in. What links to it may include NAME.h.
# The first three may be given after their own names too, as in `WEIGHTS pedal.safetensors`. LOADABLE needs no WEIGHTS.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Sets `result` to the --target for the system that CMake is cross-compiling for.
function(seq_cross_target result)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    set(processor "${CMAKE_OSX_ARCHITECTURES}")
  endif()
  if(processor MATCHES ";")
    message(FATAL_ERROR "seq_add_library builds one architecture at a time; build each, and join them with lipo")
  endif()
  string(REGEX REPLACE "^amd64$" x86_64 processor "${processor}")
  if(APPLE)
    string(REGEX REPLACE "^aarch64$" arm64 processor "${processor}")
  endif()
  string(TOLOWER "${processor}-${CMAKE_SYSTEM_NAME}-gnu" target)
  if(CMAKE_SYSTEM_NAME STREQUAL Darwin)
    set(target ${processor}-apple-macos)
  elseif(CMAKE_SYSTEM_NAME STREQUAL iOS)
    set(target ${processor}-apple-ios)
  elseif(ANDROID)
    set(target ${processor}-linux-android)
  elseif(WIN32 AND NOT MINGW)
    set(target ${processor}-windows-msvc)
  elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND processor MATCHES "^arm(v7.*)?$")
    set(target armv7-linux-gnueabihf)
  elseif(CMAKE_SYSTEM_NAME STREQUAL Generic)
    message(FATAL_ERROR "seq_add_library cannot tell the processor; for a Cortex-M, add TARGET thumbv7em-none-eabihf")
  endif()
  set(${result} ${target} PARENT_SCOPE)
endfunction()

function(seq_add_library)
  cmake_parse_arguments(PARSE_ARGV 0 seq "STATIC;SHARED;LOADABLE" "NAME;FILE;WEIGHTS;PRECISION;CPU;TARGET;CALLS;PREFIX"
    DEFINES)
  foreach(key NAME FILE WEIGHTS)
    if(NOT DEFINED seq_${key})
      list(POP_FRONT seq_UNPARSED_ARGUMENTS seq_${key})
    endif()
  endforeach()
  if(NOT DEFINED seq_FILE OR seq_UNPARSED_ARGUMENTS OR seq_KEYWORDS_MISSING_VALUES OR (seq_STATIC AND seq_SHARED))
    message(FATAL_ERROR "seq_add_library takes NAME FILE WEIGHTS, then STATIC or SHARED, LOADABLE, and any of "
      "PRECISION, CPU, TARGET, CALLS, PREFIX and DEFINES with their values. It was given: ${ARGV}")
  endif()
  if(NOT DEFINED seq_TARGET AND CMAKE_CROSSCOMPILING)
    seq_cross_target(seq_TARGET)
  endif()

  set(flags)
  set(inputs)
  if(DEFINED seq_WEIGHTS)
    cmake_path(ABSOLUTE_PATH seq_WEIGHTS OUTPUT_VARIABLE inputs)
    list(APPEND flags --weights "${inputs}")
  endif()
  if(seq_LOADABLE)
    list(APPEND flags --loadable)
  endif()
  foreach(key PRECISION CPU TARGET CALLS)
    if(DEFINED seq_${key})
      string(TOLOWER ${key} flag)
      list(APPEND flags --${flag} "${seq_${key}}")
    endif()
  endforeach()
  if(DEFINED seq_PREFIX)
    list(APPEND flags --name "${seq_PREFIX}")
  endif()
  foreach(definition IN LISTS seq_DEFINES)
    list(APPEND flags -D "${definition}")
  endforeach()

  cmake_path(ABSOLUTE_PATH seq_FILE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/seq/${seq_NAME}")
  set(kind static)
  set(library "${folder}/lib${seq_NAME}.a")
  if(seq_SHARED)
    set(kind shared)
    set(library "${folder}/lib${seq_NAME}.so")
  endif()
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${library}" "${folder}/${seq_NAME}.h"
    COMMAND Seq::seqc build "${seq_FILE}" --emit ${kind} ${flags} -o "${library}" --depfile "${folder}/sources.d"
    COMMAND "${CMAKE_COMMAND}" -E rename "${folder}/lib${seq_NAME}.h" "${folder}/${seq_NAME}.h"
    DEPENDS Seq::seqc "${seq_FILE}" ${inputs}
    DEPFILE "${folder}/sources.d"
    COMMENT "Building Seq library ${seq_NAME}"
    VERBATIM)
  add_custom_target(${seq_NAME}_seqc ALL DEPENDS "${library}")

  string(TOUPPER ${kind} kind)
  add_library(${seq_NAME} ${kind} IMPORTED GLOBAL)
  set_target_properties(${seq_NAME} PROPERTIES
    IMPORTED_LOCATION "${library}"
    IMPORTED_NO_SONAME ON
    INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  if(UNIX)
    set_target_properties(${seq_NAME} PROPERTIES INTERFACE_LINK_LIBRARIES m)
  endif()
  add_dependencies(${seq_NAME} ${seq_NAME}_seqc)
endfunction()

cmake_policy(POP)
