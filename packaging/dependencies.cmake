# Finds all that the build needs, and names all that is missing in one message.

# need(PACKAGE VARIABLE...): Debian's package is missing unless the variables are all true.
function(need package)
  foreach(found ${ARGN})
    if(NOT ${found})
      set(missing ${missing} ${package} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

find_package(Threads REQUIRED)
find_package(BISON 3.8)
need(bison BISON_FOUND)
find_package(FLEX)
need(flex FLEX_FOUND)
# On Debian, plain llvm-config is an older version's.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT llvm_version MATCHES "^19\\.")
    message(WARNING "${LLVM_CONFIG} is of LLVM ${llvm_version}, not 19. -DLLVM_CONFIG=PATH names another.")
    unset(LLVM_CONFIG CACHE)
  endif()
endif()
need(llvm-19-dev LLVM_CONFIG)

find_package(PkgConfig)
need(pkg-config PKG_CONFIG_FOUND)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(jansson IMPORTED_TARGET jansson)
  pkg_check_modules(utf8proc IMPORTED_TARGET libutf8proc)
  pkg_check_modules(zlib IMPORTED_TARGET zlib)
  pkg_check_modules(sndfile sndfile)
  pkg_check_modules(soxr soxr)
  pkg_check_modules(sentencepiece sentencepiece)
endif()

# seqc carries these archives, and links executables with them.
find_library(JANSSON_ARCHIVE libjansson.a HINTS ${jansson_LIBDIR})
need(libjansson-dev jansson_FOUND JANSSON_ARCHIVE)
find_library(UTF8PROC_ARCHIVE libutf8proc.a HINTS ${utf8proc_LIBDIR})
need(libutf8proc-dev utf8proc_FOUND UTF8PROC_ARCHIVE)
find_library(ZLIB_ARCHIVE libz.a HINTS ${zlib_LIBDIR})
need(zlib1g-dev zlib_FOUND ZLIB_ARCHIVE)

# Nothing is linked with these: a model loads them when it first meets CSV, a sound, or one at another rate.
find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY libcsv.so.3)
need(libcsv-dev CSV_INCLUDE_DIR CSV_LIBRARY)
find_library(SNDFILE_LIBRARY libsndfile.so.1 HINTS ${sndfile_LIBDIR})
need(libsndfile1-dev sndfile_FOUND SNDFILE_LIBRARY)
find_library(SOXR_LIBRARY libsoxr.so.0 HINTS ${soxr_LIBDIR})
need(libsoxr-dev soxr_FOUND SOXR_LIBRARY)

# Only `pieces` ports need these two, so Seq builds without them. A wheel does not, as pip would hide the notice.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND sentencepiece_FOUND)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(SEQ_PIECES ON)
elseif(SKBUILD)
  need(g++ CMAKE_CXX_COMPILER)
  need(libsentencepiece-dev sentencepiece_FOUND)
else()
  message(STATUS "SentencePiece (libsentencepiece-dev) or a C++ compiler is missing, so `pieces` is left out")
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Seq needs packages that are missing. On Debian 12, install them with:\n"
    "  apt-get install ${missing}")
endif()
