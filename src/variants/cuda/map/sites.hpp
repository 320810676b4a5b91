#pragma once

#include "kernels/map/generate.hpp"
#include "variants/cuda/map/products.hpp"

// A layer's rows and searches in the kernel library's terms.
namespace lb::cuda {

kernels::RowSet given_rows(PlanContext& context, const SharedRows& rows);

// For a layer that generates its output rows.
kernels::Generation generation_of(const Layer& layer, const kernels::RowSet& input);

kernels::Lookup lookup_between(const Layer& layer, const kernels::RowSet& input,
                               const kernels::RowSet& output, Direction direction);

}  // namespace lb::cuda
