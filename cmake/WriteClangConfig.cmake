# Writes OUTPUT, a file for clang's --config= in <PREFIX>/share/fenceline, that
# does what <PREFIX>/bin/fenceline-cc does for SELECTION wherever it is moved.

execute_process(
  COMMAND "${PREFIX}/bin/fenceline-cc" "--fenceline=${SELECTION}" --fenceline-print-config
  OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH "${PREFIX}" prefix)
string(REPLACE "${prefix}/" "<CFGDIR>/../../" text "${text}")
file(WRITE "${OUTPUT}" "# As fenceline-cc --fenceline=${SELECTION}\n${text}")
