#pragma once

#include <string_view>

// Note [What names suggest]
// This is all that the search concludes from the name of an argument or an operator: each entry is
// a list of globs, in lower case. They choose only where it starts and what it tries first, and the
// operator's refusals correct them. They were drawn from the libraries that docs/accuracy.md counts
// samples for, so those counts are in-sample.
namespace cct::search::names {

// Tensors, in the order in which they are asked about.
inline constexpr std::string_view kMasks = "*mask*,cond*";
// A plain "offset" is a displacement.
inline constexpr std::string_view kOffsets =
    "*offsets*,*?offset*,offset?*,*ptr*,*cumsum*,*csr*,cu_seq*,*splits";
inline constexpr std::string_view kLengths = "*length*,*lens,*_len,*counts,repeats";
inline constexpr std::string_view kPermutations = "*perm*";
inline constexpr std::string_view kSortedIndices = "*segment*,*sorted_i*,row,batch";
inline constexpr std::string_view kFlatIndices = "col";
inline constexpr std::string_view kIndices = "*index*,*indices*,*idx*,*ids,labels,targets";
inline constexpr std::string_view kBoxes = "*box*,*rois,roi,dets,anchors,proposals";
inline constexpr std::string_view kBoxesWithAnImage = "*roi*";
inline constexpr std::string_view kFractions = "prob*,*_var,var,variance,std";
inline constexpr std::string_view kConstants = "running_*";

// Integers.
inline constexpr std::string_view kDims = "*dim*,*axis*,*axes*";
inline constexpr std::string_view kSizesOfDims = "*size*";  // As in dim_size, which is no dim.
inline constexpr std::string_view kSizes =
    "*size*,*shape*,*len*,*total*,*num*,max*,*rows*,*columns*,*height*,*width*,*channels*,n,d";
inline constexpr std::string_view kOnePerSpatialDim = "*stride*,*pad*,*dilation*,*kernel*";
inline constexpr std::string_view kUsuallyZero = "*pad*,*mode*,*type*";

// Strings. A guess must not make the operator touch a file.
inline constexpr std::string_view kPaths = "*file*,*path*,*dir,*url*";

// Operators. Unsorted segments are valid to few, and sorted ones to all.
inline constexpr std::string_view kTakeSortedIndices = "*segment*,*_coo*,*sorted*";

}  // namespace cct::search::names
