# Makes INPUT, the compiler's assembly for one C file of the run-time, fit to be
# pasted into any object file: OUTPUT is one COMDAT group, named GROUP, with
# weak symbols and labels of its own. If it counts any frame, it is put inside
# the text of the file FRAME.

file(READ "${INPUT}" text)

# Whatever describes the whole object file is for the user's own code to say.
string(REGEX REPLACE "[ \t]*#[^\n]*" "" text "\n${text}")
string(REGEX REPLACE "\n\t\\.(file|ident|att_syntax)[^\n]*" "" text "${text}")
string(REGEX REPLACE
  "\n\t\\.section\t\"?\\.note[^\n]*(\n\t\\.(p2align|long|asciz)[^\n]*)*" ""
  text "${text}")

function(move_to_group pattern section flags type)
  string(REGEX REPLACE "\n\t(\\.section\t)?\\.${pattern}[^\n]*"
    "\n\t.section ${section},\"${flags}G\",@${type},${GROUP},comdat"
    text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()
move_to_group(text .text.${GROUP} ax progbits)
move_to_group(rodata .rodata.${GROUP} a progbits)
move_to_group(tbss .tbss.${GROUP} awT nobits)
move_to_group(bss .bss.${GROUP} aw nobits)
move_to_group(data .data.${GROUP} aw progbits)
move_to_group(init_array .init_array aw init_array)
# These run after the user's destructors, which may still fork.
move_to_group(fini_array .fini_array.00098 aw fini_array)

# `.weak` would also weaken the user's own references to a symbol of libc.
string(REGEX MATCHALL "\\.weak\t[^\n]*" imports "${text}")
list(FILTER imports EXCLUDE REGEX "__fenceline_|__fork_handler")
list(TRANSFORM imports REPLACE ".*\t" "")
foreach(import IN LISTS imports)
  string(REPLACE "\t.weak\t${import}\n" "" text "${text}")
  string(REGEX REPLACE "([\t ])${import}@" "\\1${GROUP}_${import}@" text "${text}")
  set(text "\n\t.weakref ${GROUP}_${import}, ${import}${text}")
endforeach()

string(REPLACE ".globl" ".weak" text "${text}")
string(REPLACE ".L" ".L${GROUP}_" text "${text}")
string(REPLACE "__x86_indirect_thunk_r11" "@RETPOLINE@" text "${text}")
string(REGEX REPLACE "\n\n+" "\n" text "${text}")

string(REGEX REPLACE "\n((\\.L)?__fenceline_[^\n]*|[0-9]):" "" rest "${text}")
if(rest MATCHES "\n([^\t\n]+:|\t\\.(comm|local)[^\n]*|\t\\.section\t[^\n]*)")
  message(FATAL_ERROR "${INPUT}: '${CMAKE_MATCH_1}' could clash with the "
    "user's code; inline it, or make it a global that starts with __fenceline_")
endif()

# llvm-objcopy stops treating a group as COMDAT if its signature is local.
string(APPEND text "\t.section .rodata.${GROUP},\"aG\",@progbits,${GROUP},comdat\n"
  "\t.weak ${GROUP}\n\t.hidden ${GROUP}\n${GROUP}:\n")

if(NOT text MATCHES "__fenceline_depth_enter")
  file(WRITE "${OUTPUT}" "${text}")
  return()
endif()

string(REPLACE "\tretq" "\tfenceline_return" text "${text}")
string(REGEX REPLACE "\tjmp\t__fenceline_depth_return\n"
  "\tfenceline_counted_return\n" text "${text}")
string(REGEX REPLACE "\tcallq\t(__fenceline_depth_(enter|return))\n"
  "\tfenceline_call \\1\n" text "${text}")
string(REPLACE "\tmovl\t$0, __fenceline_any_counter(%rip)" "\tfenceline_clear"
  text "${text}")
if(text MATCHES "\n\t[^f][^\n]*__fenceline_(depth_(enter|return)|any_counter)")
  message(FATAL_ERROR "${INPUT}: ${FRAME} has no macro for '${CMAKE_MATCH_0}'")
endif()

file(READ "${FRAME}" frame)
string(REPLACE [[@GROUP@]] "${GROUP}" frame "${frame}")
string(REPLACE [[@BODY@]] "${text}" text "${frame}")
file(WRITE "${OUTPUT}" "${text}")
