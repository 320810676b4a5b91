#include "worker/protocol.hpp"

#include "core/fields_json.hpp"
#include "core/result_json.hpp"

namespace lb::worker {

void to_json(Json& json, const Job& job) {
  json["case"] = job.case_id;
  json["variant"] = job.variant;
  json["configs"] = job.configs;
}

void from_json(const Json& json, Job& job) {
  read_required(json, "case", job.case_id);
  read_required(json, "variant", job.variant);
  read_required(json, "configs", job.configs);
}

void to_json(Json& json, const Setup& setup) {
  json["sweep"] = setup.sweep;
  json["data_dir"] = setup.data_dir;
  json["scans"] = setup.scans;
  json["filters"] = setup.selection.filters;
  json["variants"] = setup.selection.variants;
  json["configs"] = setup.selection.configs;
  json["device"] = setup.device;
  json["plugins"] = setup.plugins;
  json["tuning"] = setup.tuning;
  if (setup.seed) json["seed"] = *setup.seed;
  if (setup.timing) json["timing"] = name_of(*setup.timing);
  json["ignore_unknown_variants"] = setup.ignore_unknown_variants;
  json["host_threads"] = setup.host_threads;
  if (setup.ceilings) json["ceilings"] = *setup.ceilings;
}

void from_json(const Json& json, Setup& setup) {
  read_required(json, "sweep", setup.sweep);
  read_optional(json, "data_dir", setup.data_dir);
  read_optional(json, "scans", setup.scans);
  read_optional(json, "filters", setup.selection.filters);
  read_optional(json, "variants", setup.selection.variants);
  read_optional(json, "configs", setup.selection.configs);
  read_optional(json, "device", setup.device);
  read_optional(json, "plugins", setup.plugins);
  read_optional(json, "tuning", setup.tuning);
  read_optional(json, "seed", setup.seed);
  read_optional(json, "timing", setup.timing);
  read_optional(json, "ignore_unknown_variants", setup.ignore_unknown_variants);
  read_optional(json, "host_threads", setup.host_threads);
  read_optional(json, "ceilings", setup.ceilings);
}

void to_json(Json& json, const Greeting& greeting) {
  json["environment"] = greeting.environment;
  json["sweep_digest"] = greeting.sweep_digest;
  json["gpus"] = greeting.gpus;
  json["why_no_gpu"] = greeting.why_no_gpu;
  json["jobs"] = greeting.jobs;
  json["uncovered"] = greeting.uncovered;
}

void from_json(const Json& json, Greeting& greeting) {
  read_required(json, "environment", greeting.environment);
  read_required(json, "sweep_digest", greeting.sweep_digest);
  read_optional(json, "gpus", greeting.gpus);
  read_optional(json, "why_no_gpu", greeting.why_no_gpu);
  read_required(json, "jobs", greeting.jobs);
  read_optional(json, "uncovered", greeting.uncovered);
}

}  // namespace lb::worker

namespace lb::harness {

void to_json(Json& json, const Effort& effort) {
  json["check"] = effort.check;
  json["time"] = effort.time;
  json["costs"] = effort.costs;
  json["floor"] = effort.floor;
  json["min_samples"] = effort.min_samples;
  json["max_seconds"] = effort.max_seconds;
  json["once"] = effort.once;
  json["audit"] = effort.audit;
  json["launches"] = effort.launches;
}

void from_json(const Json& json, Effort& effort) {
  read_required(json, "check", effort.check);
  read_required(json, "time", effort.time);
  read_required(json, "costs", effort.costs);
  read_optional(json, "floor", effort.floor);
  read_required(json, "min_samples", effort.min_samples);
  read_required(json, "max_seconds", effort.max_seconds);
  read_optional(json, "once", effort.once);
  read_optional(json, "audit", effort.audit);
  read_optional(json, "launches", effort.launches);
}

void to_json(Json& json, const ReplayOptions& options) {
  json["maps"] = options.maps;
  json["packing"] = options.packing;
  json["effort"] = options.effort;
}

void from_json(const Json& json, ReplayOptions& options) {
  read_required(json, "maps", options.maps);
  read_required(json, "packing", options.packing);
  read_required(json, "effort", options.effort);
}

void to_json(Json& json, const Replay& replay) {
  json["status"] = name_of(replay.status);
  json["reason"] = replay.reason;
  if (replay.status == Status::passed) json["time_us"] = replay.time_us;
  json["new_maps_us"] = replay.new_maps_us;
}

void from_json(const Json& json, Replay& replay) {
  read_required(json, "status", replay.status);
  read_optional(json, "reason", replay.reason);
  read_optional(json, "time_us", replay.time_us);
  read_optional(json, "new_maps_us", replay.new_maps_us);
}

}  // namespace lb::harness
