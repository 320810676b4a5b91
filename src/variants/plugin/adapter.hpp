#pragma once

#include <latticebench/plugin.h>

#include <memory>
#include <string>
#include <vector>

#include "variants/variant.hpp"

namespace lb::plugin {

// A plug-in's entry as a variant like any other.
std::shared_ptr<const Variant> make_variant(const lb_variant& entry, VariantInfo info,
                                            std::vector<std::string> configs);

// Points `call` at the layouts named in `maps`: the very products that the built-in variants share.
void bind_cpu_maps(PlanContext& context, uint32_t maps, lb_call& call);
void bind_cuda_maps(PlanContext& context, uint32_t maps, lb_call& call);

}  // namespace lb::plugin
