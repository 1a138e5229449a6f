# Writes OUTPUT, a C++ file that defines Runtime/Embedded.h's functions over the files INPUTS.

set(cases "")
set(names "")
foreach(input IN LISTS INPUTS)
  get_filename_component(name "${input}" NAME)
  file(READ "${input}" text)
  # Comments would only slow down every compilation that uses the file.
  string(REGEX REPLACE "(^|\n)[ \t]*#[^\n]*" "" text "${text}")
  string(APPEND cases "  if (Name == \"${name}\")\n    return R\"asm(${text})asm\";\n")
  string(APPEND names "\"${name}\", ")
endforeach()

file(WRITE "${OUTPUT}" "#include \"Runtime/Embedded.h\"
llvm::StringRef fenceline::runtimeSource([[maybe_unused]] llvm::StringRef Name) {
${cases}  return {};
}
llvm::ArrayRef<llvm::StringLiteral> fenceline::runtimeFiles() {
  static constexpr llvm::StringLiteral Names[] = {${names}};
  return Names;
}
")
