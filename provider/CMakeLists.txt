# `ninja provider`: the OpenSSL module, its configuration, and fenceline-key.
# The module is compiled by the fenceline-cc of this build, hence the commands.

find_package(OpenSSL 3.0 QUIET COMPONENTS Crypto)
if(NOT OpenSSL_FOUND)
  add_custom_target(provider
    COMMAND "${CMAKE_COMMAND}" -E echo
      "error: the provider needs OpenSSL 3: run utils/install-packages --provider, and CMake again"
    COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
  return()
endif()

include(BoringSSL.cmake)
set(boringssl "${CMAKE_CURRENT_BINARY_DIR}/boringssl")
set(fetched "${CMAKE_CURRENT_BINARY_DIR}/boringssl.fetched")
add_custom_command(OUTPUT "${fetched}"
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/fetch-boringssl" --link "${boringssl}"
  COMMAND "${CMAKE_COMMAND}" -E touch "${fetched}"
  DEPENDS fetch-boringssl COMMENT "Fetching BoringSSL" VERBATIM)

# fenceline-c++ is a link, which is made along with fenceline-cc.
set(compiler "${PROJECT_BINARY_DIR}/bin/fenceline-c++")
set(objects "")
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/objects")
function(compile_for_provider source)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "FLAGS;DEPENDS")
  cmake_path(GET source FILENAME name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/objects/${name}.o")
  if(NOT name MATCHES "\\.S$")
    list(APPEND ARG_FLAGS -std=c++17 -fno-exceptions -fno-rtti -fvisibility=hidden
      -fvisibility-inlines-hidden -ffunction-sections -fdata-sections
      "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=" "-ffile-prefix-map=${CMAKE_CURRENT_BINARY_DIR}/=")
  endif()
  add_custom_command(OUTPUT "${object}"
    COMMAND "${compiler}" -O2 -DNDEBUG -fPIC ${ARG_FLAGS} -c "${source}" -o "${object}"
    DEPENDS Fenceline fenceline-cc fenceline-as ${ARG_DEPENDS}
    COMMENT "Building ${name} for the provider" VERBATIM)
  set(objects ${objects} "${object}" PARENT_SCOPE)
endfunction()

# The prefix keeps BoringSSL's names apart from OpenSSL's, which the module also calls.
set(gated --fenceline=slh=strong,retpoline,vault -DBORINGSSL_PREFIX=gated
  -isystem "${boringssl}/include")
foreach(source IN LISTS boringssl_sources)
  compile_for_provider("${boringssl}/${source}" DEPENDS "${fetched}" public-data.txt
    FLAGS ${gated} -DBORINGSSL_IMPLEMENTATION -fno-strict-aliasing
      "--fenceline-ignore-list=${CMAKE_CURRENT_SOURCE_DIR}/public-data.txt")
endforeach()

fenceline_glob(headers *.h "${PROJECT_SOURCE_DIR}/include/fenceline/*.h")
fenceline_glob(sources Gated/*.cpp)
foreach(source IN LISTS sources)
  compile_for_provider("${source}" DEPENDS "${source}" "${fetched}" ${headers}
    FLAGS ${gated} -isystem "${boringssl}" -Wall -Wextra)
endforeach()

fenceline_glob(sources Module/*.cpp)
foreach(source IN LISTS sources)
  compile_for_provider("${source}" DEPENDS "${source}" ${headers}
    FLAGS --fenceline=vault -Wall -Wextra "-I${OPENSSL_INCLUDE_DIR}"
      "-DFENCELINE_VERSION=\"${PROJECT_VERSION}\"")
endforeach()

# fenceline-cc audits this link. Unused functions go, since the audit follows each
# one whose address is taken. The module stays loaded: a key may outlive its provider.
set(module "${PROJECT_BINARY_DIR}/lib/ossl-modules/fenceline.so")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/ossl-modules")
add_custom_command(OUTPUT "${module}"
  COMMAND "${compiler}" --fenceline=vault -shared -nostdlib++ ${objects}
    "${OPENSSL_CRYPTO_LIBRARY}" -Wl,--gc-sections,-z,defs,-z,now,-z,nodelete -o "${module}"
  DEPENDS ${objects} fenceline-audit COMMENT "Linking and auditing the provider" VERBATIM)

add_executable(fenceline-key EXCLUDE_FROM_ALL ../tools/fenceline-key/Main.cpp)
target_include_directories(fenceline-key PRIVATE .)
target_link_libraries(fenceline-key PRIVATE FencelineOptions OpenSSL::Crypto)
fenceline_add_manual(fenceline-key manual DEPENDS fenceline-key)

set(FENCELINE_SYSTEM_OPENSSL_CONF /usr/lib/ssl/openssl.cnf CACHE FILEPATH
  "The configuration that the provider's includes; `openssl version -d` prints its folder")
include(WriteConfiguration.cmake)
fenceline_write_openssl_configuration("${PROJECT_BINARY_DIR}" "${PROJECT_BINARY_DIR}")

add_custom_target(provider DEPENDS "${module}" fenceline-key "${manual}")
configure_file(Install.cmake.in Install.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/Install.cmake")
