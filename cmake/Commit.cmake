# Run by every build. Writes the commit of SOURCE to the header OUTPUT, and leaves an unchanged one untouched.
cmake_minimum_required(VERSION 3.22)
set(commit "")
if(EXISTS ${SOURCE}/.git)
  set(git git -C ${SOURCE} --no-optional-locks)
  execute_process(COMMAND ${git} rev-parse --short=12 HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                  ERROR_QUIET)
  execute_process(COMMAND ${git} status --porcelain -- CMakeLists.txt cmake include kernels src
                  OUTPUT_VARIABLE changes ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
elseif(NOT changes STREQUAL "")
  string(APPEND commit -dirty)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define LB_COMMIT \"@commit@\"\n" @ONLY)
