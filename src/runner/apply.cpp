#include "runner/apply.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "runner/ready_plan.hpp"

namespace lb::runner {
namespace {

class Applier {
 public:
  Applier(const CaseFolder& folder, const ApplyChoice& choice)
      : folder_(&folder), choice_(&choice), arrays_(folder.inputs) {}

  Application run() {
    for (const Problem& problem : in_every_pass(folder_->posed.problem)) {
      const bool demanded = is_demanded(problem);
      if (const std::optional<Role> missing = missing_input(problem)) {
        if (!demanded) continue;
        throw InputError(text("the case has no {}, which its {} pass needs", case_file_name(*missing),
                              name_of(problem.layer.pass)));
      }
      run_pass(problem, demanded);
    }
    return std::move(done_);
  }

 private:
  // A case saved from a backward pass may hold enough for other passes by chance; those are optional.
  bool is_demanded(const Problem& problem) const {
    const Layer& named = folder_->posed.problem.layer;
    const auto is_expected = [&](const OperandSpec& output) {
      return folder_->expected.contains(output.role);
    };
    return problem.layer.pass == named.pass ||
           (!named.is_backward() && arrays_.contains(Role::grad_output)) ||
           std::ranges::any_of(outputs_of(problem), is_expected);
  }

  std::optional<Role> missing_input(const Problem& problem) const {
    for (const OperandSpec& input : inputs_of(problem)) {
      if (!arrays_.contains(input.role)) return input.role;
    }
    return std::nullopt;
  }

  void run_pass(const Problem& problem, bool demanded) {
    Operands inputs;
    for (const OperandSpec& input : inputs_of(problem)) inputs[input.role] = arrays_.at(input.role);
    const auto answer = reference::solve({problem, folder_->posed.edges}, inputs, reference::Fill::real);
    const Operands rounded = reference::rounded_outputs(*answer);
    if (rounded.contains(Role::output)) arrays_.try_emplace(Role::saved_output, rounded.at(Role::output));

    if (choice_->variant == nullptr) {
      done_.outputs.insert(rounded.begin(), rounded.end());
    } else {
      run_variant(problem, inputs, *answer, demanded);
    }
    for (const auto& [role, expected] : folder_->expected) {
      if (!rounded.contains(role)) continue;
      done_.judgements.push_back(
          {case_file_name(role), reference::judge(*answer, role, expected, choice_->expected_numerics)});
    }
  }

  void run_variant(const Problem& problem, const Operands& inputs, const reference::Answer& answer,
                   bool demanded) {
    const Variant& variant = *choice_->variant;
    const DeviceInfo& device = choice_->device->info();
    const std::string& pass = name_of(problem.layer.pass);
    if (const std::optional<std::string> reason = variant.why_unsupported(problem, device)) {
      if (demanded) done_.not_run.push_back(text("{} cannot run {}: {}", variant.info().name, pass, *reason));
      return;
    }
    const std::string config = config_for(problem, variant.configs(problem, device));
    Judgement judgement{text("{} by {}/{}", pass, variant.info().name, config)};
    try {
      Applied applied = run_once(*choice_->device, problem, variant, config, inputs);
      judgement.verdict = reference::judge(answer, applied.outputs, applied.numerics);
      done_.outputs.merge(applied.outputs);
    } catch (const WrongAnswer& finding) {
      judgement.verdict.mismatch = finding.what();
    }
    done_.judgements.push_back(std::move(judgement));
  }

  // Each pass has its own configurations, so only the named pass must have the chosen one.
  std::string config_for(const Problem& problem, const std::vector<std::string>& configs) const {
    if (std::ranges::count(configs, choice_->config) > 0) return choice_->config;
    if (choice_->config.empty() || problem.layer.pass != folder_->posed.problem.layer.pass)
      return configs.front();
    throw InputError(text("{} has no configuration {} for this case, only {}", choice_->variant->info().name,
                          choice_->config, join(configs, ", ")));
  }

  const CaseFolder* folder_;
  const ApplyChoice* choice_;
  Operands arrays_;  // the folder's, and the forward result unless the folder has one
  Application done_;
};

}  // namespace

Application apply_case(const CaseFolder& folder, const ApplyChoice& choice) {
  return Applier(folder, choice).run();
}

}  // namespace lb::runner
