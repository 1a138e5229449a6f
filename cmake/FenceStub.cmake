# Makes INPUT, a preprocessed stub of the kernel's run-time, fit for SESES:
# OUTPUT has the parameter FENCE before each instruction that may touch memory
# or branch.

file(READ "${INPUT}" text)
string(REPLACE ";" "\n" text "${text}")
string(REGEX REPLACE "\n[ \t]*([0-9]+:)" "\n\\1\n" text "${text}")
string(REGEX REPLACE "\n[ \t\n]*" "\n\t" text "${text}")
string(REGEX REPLACE
  "\n\t(push|pop|j|call|swapgs|rdmsr|wrmsr|iret|sysret|@RESET@|[a-z]+[ \t][^\n]*(\\(%|%gs|%cr))"
  "\n\t@FENCE@\n\t\\1" text "${text}")
string(REPLACE "lfence\n\t@FENCE@" "lfence" text "${text}")
file(WRITE "${OUTPUT}" "${text}")
