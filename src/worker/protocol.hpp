#pragma once

#include "core/result_json.hpp"
#include "worker/worker.hpp"

// A supervisor and its worker exchange JSON objects, one a line. The worker starts with
// {"event": "hello", "protocol": N}. Then each request gets any number of `opened`, `stage` and `compiling`
// events and one of `reply`, `refused` (the user's mistake) or `fatal` (the worker is about to exit).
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
namespace lb {

constexpr int kProtocolVersion = 1;

void list_fields(const Fields& fields, worker::Job& job);
void list_fields(const Fields& fields, worker::Setup& setup);
void list_fields(const Fields& fields, worker::Greeting& greeting);
void list_fields(const Fields& fields, harness::Effort& effort);
void list_fields(const Fields& fields, harness::ReplayOptions& options);
void list_fields(const Fields& fields, harness::Replay& replay);

}  // namespace lb
