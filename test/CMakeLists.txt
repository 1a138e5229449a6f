configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_custom_target(check
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/lit" -sv "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS Fenceline fenceline-cc fenceline-audit
  USES_TERMINAL VERBATIM)
