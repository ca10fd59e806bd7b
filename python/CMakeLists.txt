# The Python package, laid out in the build folder as it is in a wheel. With PYTHONPATH=build/python it runs from there.
set(package ${CMAKE_CURRENT_BINARY_DIR}/seqc)

# An emulated GPU's kernels call this, so its names are global in Python's process. The runtime's are not, or those
# of the libraries that it loads would be too, and would displace other packages' own.
add_library(seq_shared_emulator SHARED)
target_link_libraries(seq_shared_emulator PRIVATE seq_emulator)
set_target_properties(seq_shared_emulator PROPERTIES OUTPUT_NAME seq-emulator)

# The rest of the runtime, which runs what `seqc module` makes.
add_library(seq_shared SHARED)
set_target_properties(seq_shared PROPERTIES OUTPUT_NAME seq)
foreach(library seq_core seq_common seq_weights seq_data seq_gpu seq_train seq_layer seq_commands)
  target_sources(seq_shared PRIVATE $<TARGET_OBJECTS:${library}>)
endforeach()
target_link_libraries(seq_shared PRIVATE seq_commands)
if(SEQ_PIECES)
  target_sources(seq_shared PRIVATE ${PROJECT_SOURCE_DIR}/runtime/weights/sentencepiece.cc)
  target_include_directories(seq_shared SYSTEM PRIVATE ${sentencepiece_INCLUDE_DIRS})
  target_link_libraries(seq_shared PRIVATE sentencepiece_train sentencepiece resolv)
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(library seq_shared seq_shared_emulator)
  target_link_options(${library} PRIVATE -Wl,--version-script=${exports},-Bsymbolic)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seqc seqc/*.py seqc/py.typed)
foreach(source ${sources})
  get_filename_component(folder ${package}/${source} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/seqc/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/seqc ${package}/seqc SYMBOLIC)
add_custom_target(seq_python DEPENDS seqc seq_shared seq_shared_emulator)

# What a wheel holds beside the Python files. Only pyproject.toml asks for this component.
set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS seqc seq_shared seq_shared_emulator DESTINATION seqc ${wheel})
install(DIRECTORY ${SEQ_NOTICES} DESTINATION seqc ${wheel})
install(CODE "
  set(SEQC [[$<TARGET_FILE:seqc>]])
  set(RUNTIME [[$<TARGET_FILE:seq_shared>]])
  set(LOADED [[${CSV_LIBRARY};${SNDFILE_LIBRARY};${SOXR_LIBRARY}]])
  include([[${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake]])" ${wheel})
