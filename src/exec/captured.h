#pragma once

#include <cct/sample.h>

// Note [Captured tensors]
// A subject may compute with tensors that are neither its arguments nor its state: the weights
// behind `lambda x: model(x)`, or the fields of an object that it is given. No walk through objects
// finds them all, but each shows in the calls that the subject makes, or as a leaf of its graph, in
// one run and again in the next. Nobody can put another tensor in the place of such a one. So for
// the length of a call it takes on the values of its stand-in, and has that for its history.
namespace cct {

// The subjects with what they capture as further state. A tensor has one name in all of them, and
// so has its copy. They keep references to the subjects that are given.
std::vector<SubjectPtr> with_captured_tensors(const std::vector<const Subject*>& subjects,
                                              const Sample& sample);

// Whether the name is one that those give.
inline bool is_captured(std::string_view name) { return name.find("captured.") != name.npos; }

}  // namespace cct
