// A key is named by the URI `fenceline:PATH`. A reference file is that URI in
// PEM, so that it gets through wherever a key's file does.

#ifndef FENCELINE_PROVIDER_REFERENCE_H
#define FENCELINE_PROVIDER_REFERENCE_H

namespace fenceline::provider {

constexpr char Scheme[] = "fenceline:";
constexpr int SchemeSize = sizeof Scheme - 1;
constexpr char ReferenceLabel[] = "FENCELINE KEY REFERENCE";

} // namespace fenceline::provider

#endif
