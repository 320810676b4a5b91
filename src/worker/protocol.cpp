#include "worker/protocol.hpp"

#include "core/json/fields.hpp"

namespace lb {

void list_fields(const Fields& fields, worker::Job& job) {
  fields.required("case", job.case_id);
  fields.required("variant", job.variant);
  fields.required("configs", job.configs);
}

void list_fields(const Fields& fields, worker::Setup& setup) {
  fields.required("sweep", setup.sweep);
  fields.optional("data_dir", setup.data_dir);
  fields.optional("scans", setup.scans);
  fields.unless_blank("scans_as", setup.scans_as);
  fields.optional("filters", setup.selection.filters);
  fields.optional("variants", setup.selection.variants);
  fields.optional("configs", setup.selection.configs);
  fields.optional("device", setup.device);
  fields.optional("plugins", setup.extensions.plugins);
  fields.unless_blank("peers", setup.extensions.peers);
  fields.optional("tuning", setup.tuning);
  fields.unless_blank("seed", setup.seed);
  fields.unless_blank("timing", setup.timing);
  fields.optional("ignore_unknown_variants", setup.ignore_unknown_variants);
  fields.optional("host_threads", setup.host_threads);
  fields.unless_blank("ceilings", setup.ceilings);
}

void list_fields(const Fields& fields, worker::Greeting& greeting) {
  fields.required("environment", greeting.environment);
  fields.required("sweep_digest", greeting.sweep_digest);
  fields.optional("gpus", greeting.gpus);
  fields.optional("why_no_gpu", greeting.why_no_gpu);
  fields.required("jobs", greeting.jobs);
  fields.optional("uncovered", greeting.uncovered);
}

void list_fields(const Fields& fields, harness::Effort& effort) {
  fields.required("check", effort.check);
  fields.required("time", effort.time);
  fields.required("costs", effort.costs);
  fields.optional("floor", effort.floor);
  fields.required("min_samples", effort.min_samples);
  fields.written_with(Fields::Digits::all).required("max_seconds", effort.max_seconds);
  fields.optional("once", effort.once);
  fields.optional("audit", effort.audit);
  fields.optional("retakes", effort.retakes);
  fields.optional("launches", effort.launches);
}

void list_fields(const Fields& fields, harness::ReplayOptions& options) {
  fields.required("maps", options.maps);
  fields.required("packing", options.packing);
  fields.required("effort", options.effort);
}

void list_fields(const Fields& fields, harness::Replay& replay) {
  fields.required("status", replay.status);
  fields.optional("reason", replay.reason);
  fields.written_if(replay.status == Status::passed).optional("time_us", replay.time_us);
  fields.written_with(Fields::Digits::all).optional("new_maps_us", replay.new_maps_us);
  fields.unless_blank("disturbed", replay.disturbed);
}

}  // namespace lb
