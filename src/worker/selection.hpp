#pragma once

#include <string>
#include <vector>

#include "variants/variant.hpp"
#include "worker/job.hpp"

namespace lb::worker {

std::vector<std::string> variant_names(const VariantList& variants);
// Of variants that share a name, the device's own. Throws InputError, with the nearest name, if none has it.
const Variant& find_variant(const VariantList& variants, const std::string& name, DeviceKind device);

struct SelectedJobs {
  std::vector<Job> jobs;               // in the sweep's order
  std::vector<std::string> uncovered;  // selected cases with no job
  std::string digest;
};

// A glob selects the device's variants that cover the layer; a variant named outright is always selected.
// Throws InputError for a filter or a variant pattern that matches nothing.
SelectedJobs select_jobs(const Sweep& sweep, const VariantList& variants, DeviceKind device,
                         const JobChoice& choice);

}  // namespace lb::worker
