# Writes OUTPUT, a C++ file that defines runtimeSource() over the files INPUTS.

set(cases "")
foreach(input IN LISTS INPUTS)
  get_filename_component(name "${input}" NAME)
  file(READ "${input}" text)
  # Comments would only slow down every compilation that uses the file.
  string(REGEX REPLACE "(^|\n)[ \t]*#[^\n]*" "" text "${text}")
  string(APPEND cases "  if (Name == \"${name}\")\n    return R\"asm(${text})asm\";\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"Runtime/Embedded.h\"
llvm::StringRef fenceline::runtimeSource([[maybe_unused]] llvm::StringRef Name) {
${cases}  return {};
}
")
