#pragma once

#include <string>

#include "families/common.h"

// Matrices, or batches of them, that are safe to factor and solve with for any seed.
namespace cct::opinfo {

using MatrixMaker = at::Tensor (*)(SampleBuilder&, at::IntArrayRef);

/// Close to diag(1.5, 3, 4.5...), so that its singular values, eigenvalues and pivots are far from
/// zero and from each other. Either triangle alone is as good.
at::Tensor well_conditioned(SampleBuilder& s, at::IntArrayRef sizes);

/// `well_conditioned` with its rows reversed, so that LU has to pivot.
at::Tensor needs_pivoting(SampleBuilder& s, at::IntArrayRef sizes);

/// `well_conditioned` and Hermitian.
at::Tensor positive_definite(SampleBuilder& s, at::IntArrayRef sizes);

/// A 3x3 symmetric matrix of rank 2.
at::Tensor singular(const SampleBuilder& s);

/// Why finite differences do not apply to an operator on Hermitian matrices.
inline constexpr const char* kHermitianInput =
    "it reads one triangle, and its derivative is defined for Hermitian perturbations only";

/// One square matrix: alone, in a batch, and 0x0.
Entry square_matrix(Registry& registry, const std::string& name, MatrixMaker make,
                    const Arguments& extra = {});

/// The same, and also tall and wide.
Entry any_matrix(Registry& registry, const std::string& name, MatrixMaker make,
                 const Arguments& extra = {});

}  // namespace cct::opinfo
