#include "variants/python/variants.hpp"

#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "variants/plugin/entry.hpp"
#include "variants/python/interpreter.hpp"
#include "variants/python/problem_json.hpp"

namespace lb::python {
namespace {

using plugin::Step;

// After the values of Step.
constexpr int kCollect = 4;

uint32_t flags_of(const JsonNode& words, const std::vector<std::string>& by_bit) {
  uint32_t flags = 0;
  for (const JsonNode& word : words.items()) flags |= 1U << word.one_of("word", by_bit);
  return flags;
}

plugin::Needs needs_of(const JsonNode& reply) {
  if (const auto refusal = reply.find("refusal")) return {refusal->string()};
  plugin::Needs needs;
  lb_plan& plan = needs.plan;
  plan.maps = flags_of(reply.at("maps"), {"coords_out", "table", "reversed_table", "pairs", "coords_in"});
  plan.roundings = flags_of(reply.at("roundings"), {"tap-partials", "running-total", "derived-operand",
                                                    "tf32-inputs", "weight-gradient"});
  plan.accumulator_bits = read_as<int>(reply.at("accumulator_bits"));
  plan.executed_flop = reply.at("executed_flop").real();
  for (const auto& [key, flag] : {std::pair{"deterministic", &plan.deterministic},
                                  {"synchronises", &plan.synchronises},
                                  {"schedule_synchronises", &plan.schedule_synchronises}}) {
    *flag = static_cast<int32_t>(reply.at(key).boolean());
  }
  const Fields fields(reply);
  fields.optional("schedule_name", needs.schedule_name);
  fields.required("schedules", needs.schedules);
  fields.required("packs", needs.packs);
  fields.required("both_gradients", needs.both_gradients);
  return needs;
}

class PythonSteps final : public plugin::Steps {
 public:
  explicit PythonSteps(const JsonNode& opened) : session_(opened) {}

  OwnMemory start(const lb_call& call, bool builds_schedule) override {
    const JsonNode reply = ask_patiently("start", {{"number", session_.number()},
                                                   {"call", reinterpret_cast<uintptr_t>(&call)},
                                                   {"builds_schedule", builds_schedule}});
    return {read_as<int64_t>(reply.at("workspace")), read_as<int64_t>(reply.at("schedule")),
            read_as<int64_t>(reply.at("packed"))};
  }

  void run(Step step, const lb_call& call) override { session_.step(static_cast<int>(step), call); }

  std::function<void(const lb_call&)> collector() override {
    const JsonNode reply = ask("hold_results", {{"number", session_.number()}});
    if (!reply.find("object")) return {};
    return
        [results = std::make_shared<Object>(reply)](const lb_call& call) { results->step(kCollect, call); };
  }

 private:
  Object session_;
};

class PythonEntry final : public plugin::Entry {
 public:
  PythonEntry(const JsonNode& described, bool is_peer) : variant_(described), is_peer_(is_peer) {}

  plugin::Needs needs(const Problem& problem, const DeviceInfo& device,
                      const std::string& config) const override {
    return needs_of(ask("plan", arguments(problem, device, config)));
  }

  std::shared_ptr<plugin::Steps> steps(const Problem& problem, const DeviceInfo& device,
                                       const std::string& config) const override {
    Json opening = arguments(problem, device, config);
    opening["layout"] = call_layout(problem);
    return std::make_shared<PythonSteps>(ask("open", opening));
  }

 private:
  Json arguments(const Problem& problem, const DeviceInfo& device, const std::string& config) const {
    Json described = problem_json(problem, device);
    // Their callers give those libraries a grid, so they are not charged for finding one.
    if (is_peer_) described["bounds"] = bounds_json(problem);
    return {{"number", variant_.number()}, {"problem", described}, {"config", config}};
  }

  Object variant_;
  bool is_peer_;
};

void add_variants(const JsonNode& reply, VariantList& list) {
  for (const JsonNode& described : reply.at("variants").items()) {
    const auto words = [&](const char* key) { return described.at(key).string(); };
    const plugin::Description description{words("name"),   words("summary"), words("device"),  words("ops"),
                                          words("passes"), words("dtypes"),  words("configs"), words("peer")};
    blaming(description.name, [&] {
      plugin::add_variant(description, std::make_shared<PythonEntry>(described, !description.peer.empty()),
                          list);
    });
  }
}

}  // namespace

void add_file_variants(const std::string& path, VariantList& list) {
  blaming(path, [&] { add_variants(ask("load_file", {{"path", path}}), list); });
}

void add_peer_variants(const std::vector<std::string>& names, VariantList& list) {
  blaming("--peer", [&] { add_variants(ask("load_peers", {{"names", names}}), list); });
}

}  // namespace lb::python
