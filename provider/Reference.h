// A key is named by the URI `fenceline:PATH`. A reference file is that URI in
// PEM, so that it gets through wherever a key's file does.

#ifndef FENCELINE_PROVIDER_REFERENCE_H
#define FENCELINE_PROVIDER_REFERENCE_H

#include <string_view>

namespace fenceline::provider {

constexpr std::string_view Scheme = "fenceline:";
constexpr char ReferenceLabel[] = "FENCELINE KEY REFERENCE";

} // namespace fenceline::provider

#endif
