# Writes OUTPUT, the manual page of the command PROGRAM, from its --help: a
# usage line, a paragraph that says what it does, and the rest as it is laid out.

get_filename_component(name "${PROGRAM}" NAME)
execute_process(COMMAND "${PROGRAM}" --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
if(NOT help MATCHES "^usage: ([^\n]*)\n\n(([^.]*)\\..*)$")
  message(FATAL_ERROR "${name} --help does not start with its usage and a sentence")
endif()
string(REPLACE "\n" " " summary "${CMAKE_MATCH_3}")

file(WRITE "${OUTPUT}" ".TH ${name} 1 \"\" \"Fenceline ${VERSION}\"
.SH NAME
${name} \\- ${summary}
.SH SYNOPSIS
${CMAKE_MATCH_1}
.SH DESCRIPTION
.nf
${CMAKE_MATCH_2}.fi
.SH SEE ALSO
The manual, in share/doc/fenceline under the same prefix as this command.
")
