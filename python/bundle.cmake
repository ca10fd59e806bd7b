# Copies into a wheel the shared libraries that it needs, with their notices. It runs once seqc and libseq.so are
# installed. SEQC and RUNTIME are those two as they were built, and LOADED lists what a model opens by name.
cmake_minimum_required(VERSION 3.22)

set(package "${CMAKE_INSTALL_PREFIX}/seqc")
set(bundle "${package}/seqc.libs")
set(notice "${package}/notices/bundled.txt")
find_program(PATCHELF patchelf REQUIRED)
find_program(DPKG_QUERY dpkg-query)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(copy library name)
  file(REAL_PATH "${library}" library)
  file(COPY_FILE "${library}" "${bundle}/${name}")
  file(CHMOD "${bundle}/${name}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endfunction()

function(add_heading title)
  string(REPEAT = 78 rule)
  file(APPEND "${notice}" "\n${rule}\n${title}\n${rule}\n\n")
endfunction()

# The system's package says which version this is, and on what terms. Adds to `cited` the licences that it only names.
function(add_notice library)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" library)
  # dpkg may know a file of /usr/lib as one of /lib.
  string(REGEX REPLACE "^/usr" "" alias "${library}")
  execute_process(COMMAND "${DPKG_QUERY}" --search "${library}" "${alias}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^([^: ]+)(:[^: ]+)?" owner "${owner}")
  set(copyright "/usr/share/doc/${CMAKE_MATCH_1}/copyright")
  if(NOT owner OR NOT EXISTS "${copyright}")
    message(WARNING "No notice was found for ${library}. Add it before you pass this wheel on.")
    add_heading("${name}")
    file(APPEND "${notice}" "The system that built this wheel had no notice for it.\n")
    return()
  endif()
  run("${DPKG_QUERY}" --show [[--showformat=${source:Package} ${source:Version}]] ${owner})
  add_heading("${name}, from the source package ${output}")
  file(READ "${copyright}" text)
  file(APPEND "${notice}" "${text}")
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" licences "${text}")
  set(cited ${cited} ${licences} PARENT_SCOPE)
endfunction()

# The C and C++ libraries are there wherever a C compiler is, and a process can have only one of each.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${SEQC}" LIBRARIES "${RUNTIME}" ${LOADED} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+|seq-emulator)\\.so")
list(APPEND libraries ${LOADED})

# Python's process may hold another copy of a library, and the loader takes two of one name for the same.
file(MAKE_DIRECTORY "${bundle}")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  copy("${library}" seqc-${name})
  run("${PATCHELF}" --set-soname seqc-${name} "${bundle}/seqc-${name}")
  list(APPEND renames --replace-needed ${name} seqc-${name})
endforeach()
file(GLOB copies "${bundle}/seqc-*")
run("${PATCHELF}" ${renames} ${copies} "${package}/seqc" "${package}/libseq.so")

# An executable is linked with SentencePiece, and must ask for it by the name that it has on other machines.
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  if(name MATCHES "^libsentencepiece")
    copy("${library}" ${name})
    list(APPEND copies "${bundle}/${name}")
  endif()
endforeach()
run("${PATCHELF}" --set-rpath $ORIGIN ${copies})
run("${PATCHELF}" --set-rpath $ORIGIN/seqc.libs "${package}/seqc" "${package}/libseq.so")

cmake_host_system_information(RESULT system QUERY DISTRIB_PRETTY_NAME)
file(WRITE "${notice}" "The shared libraries in seqc.libs are those of ${system}.
Only their names and search paths are changed, and each may be replaced by another build.
Their source is in that system's archive.\n")
foreach(library IN LISTS libraries)
  add_notice("${library}")
endforeach()
list(REMOVE_DUPLICATES cited)
foreach(licence IN LISTS cited)
  if(EXISTS ${licence})
    add_heading(${licence})
    file(READ ${licence} text)
    file(APPEND "${notice}" "${text}")
  endif()
endforeach()
