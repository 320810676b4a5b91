#pragma once

#include "core/stored_json.hpp"
#include "worker/worker.hpp"

// A supervisor and its worker exchange JSON objects, one a line. The worker starts with
// {"event": "hello", "protocol": N}. Then each request gets any number of `opened` and `stage` events and
// one of `reply`, `refused` (the user's mistake) or `fatal` (the worker is about to exit).
//
//   request       carries                      its reply carries
//   open          protocol, setup              greeting
//   configs       job                          configs
//   measure       job, effort                  result, environment
//   replay        steps, options               replay
//   save_failure  result, folder, seconds      nothing
//
// `gate` runs other builds as workers. So readers ignore unknown keys and events, new keys need defaults,
// and any other change needs a new version.
namespace lb::worker {

constexpr int kProtocolVersion = 1;

void to_json(Json& json, const Job& job);
void from_json(const Json& json, Job& job);
void to_json(Json& json, const Setup& setup);
void from_json(const Json& json, Setup& setup);
void to_json(Json& json, const Greeting& greeting);
void from_json(const Json& json, Greeting& greeting);

}  // namespace lb::worker

namespace lb::harness {

void to_json(Json& json, const Effort& effort);
void from_json(const Json& json, Effort& effort);
void to_json(Json& json, const ReplayOptions& options);
void from_json(const Json& json, ReplayOptions& options);
void to_json(Json& json, const Replay& replay);
void from_json(const Json& json, Replay& replay);

}  // namespace lb::harness
