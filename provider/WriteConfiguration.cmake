# Writes OpenSSL's configuration for a tree that will lie at <prefix>, and now lies at <root>.

function(fenceline_write_openssl_configuration root prefix)
  string(REGEX REPLACE "([\"\\])" "\\\\\\1" quoted_prefix "${prefix}")
  set(file "${root}/share/fenceline/openssl.cnf")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/openssl.cnf.in" "${file}" @ONLY)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.cnf" "${file}.d/module.cnf" COPYONLY)
endfunction()
