#include "harness/apply.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/harness.hpp"
#include "harness/ready_plan.hpp"
#include "reference/given.hpp"

namespace lb::harness {
namespace {

constexpr uint64_t kFillSeed = 1;
constexpr const char* kDoubt = "; in so long a sum, omitted rows cannot be told from lost precision";

// What rounding could explain passes here, since the exact fill then tells whether rows are omitted.
reference::Verdict verdict_on(const Applied& applied, const reference::Answer& answer) {
  ErrorSummary worst;
  for (const auto& [role, output] : applied.outputs) {
    const auto [verdict, error_if_rounding] = reference::judge_given(answer, role, output, applied.numerics);
    if (verdict.mismatch && !error_if_rounding) return verdict;
    const ErrorSummary error = error_if_rounding.value_or(verdict.error);
    worst = {std::max(worst.max_abs, error.max_abs), std::max(worst.bound_ratio, error.bound_ratio)};
  }
  return {.error = worst};
}

// A sound kernel that multiplies absent rows by zero spreads a NaN further than the reference does.
std::optional<std::string> doubt_of(const Judgement& judgement, const Operands& inputs) {
  if (!judgement.verdict.mismatch) return std::nullopt;
  const std::optional<Role> role = reference::first_not_finite(inputs);
  if (!role) return std::nullopt;
  return text(
      "{} holds a NaN or an infinity, so {} cannot be judged on it; it is right on finite numbers, and "
      "differs here in {}",
      case_file_name(*role), judgement.subject, *judgement.verdict.mismatch);
}

class Applier {
 public:
  Applier(const CaseFolder& folder, const ApplyChoice& choice)
      : folder_(&folder), choice_(&choice), arrays_(folder.inputs) {}

  Application run() {
    if (choice_->expected_numerics != Numerics{} && folder_->expected.empty() && choice_->variant == nullptr)
      throw InputError("--allow is for your own outputs, but the case has no expected*.npy that holds one");
    if (folder_->has_row_order) {
      judged({case_file_name(Role::output_coords)}, folder_->posed.problem.rows_out() > 0);
    }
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
  void judged(Judgement judgement, bool has_elements) {
    if (has_elements || judgement.verdict.mismatch) return done_.judgements.push_back(std::move(judgement));
    done_.not_run.push_back(text("{} has no element to judge", judgement.subject));
  }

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
    const auto answer = reference::solve_given({problem, folder_->posed.edges}, inputs);
    const Operands rounded = reference::rounded_outputs(*answer);
    if (rounded.contains(Role::output)) arrays_.try_emplace(Role::saved_output, rounded.at(Role::output));

    if (choice_->variant == nullptr) {
      done_.outputs.insert(rounded.begin(), rounded.end());
    } else {
      run_variant(problem, inputs, *answer, demanded);
    }
    for (const auto& [role, expected] : folder_->expected) {
      if (!rounded.contains(role)) continue;
      auto [verdict, error_if_rounding] =
          reference::judge_given(*answer, role, expected, choice_->expected_numerics);
      if (error_if_rounding) verdict.mismatch = verdict.mismatch.value_or("") + kDoubt;
      judged({case_file_name(role), verdict}, reference::holds_a_number(expected));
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
      judgement.verdict = verdict_on(applied, answer);
      done_.outputs.merge(applied.outputs);
      const std::optional<std::string> doubt = doubt_of(judgement, inputs);
      if (doubt || !judgement.verdict.mismatch)
        judgement.verdict.mismatch = mismatch_on_fills(problem, config);
      if (doubt && !judgement.verdict.mismatch) throw InputError(*doubt);
    } catch (const WrongAnswer& finding) {
      judgement.verdict.mismatch = finding.what();
    }
    // An input with no rows is a case of its own, whose test is that the variant touches nothing.
    const bool has_elements = std::ranges::any_of(
        outputs_of(problem), [](const OperandSpec& output) { return element_count(output.shape) > 0; });
    judged(std::move(judgement), has_elements || problem.rows_in() == 0);
  }

  // One launch on the caller's arrays may hide an omitted row, lost precision or a race.
  std::optional<std::string> mismatch_on_fills(const Problem& problem, const std::string& config) const {
    Harness harness(*choice_->device, kFillSeed, TimingMode::warm);
    const Result result =
        harness.measure({problem, folder_->posed.edges}, *choice_->variant, config, Effort::check_only());
    if (result.status == Status::out_of_memory) throw OutOfMemory(result.reason);
    if (result.status == Status::passed) return std::nullopt;
    return "on the same rows with other numbers, " + result.reason;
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

}  // namespace lb::harness
