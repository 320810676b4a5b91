#include "harness/apply.hpp"

#include <iostream>

#include "cli/run_options.hpp"
#include "core/text.hpp"
#include "worker/device_name.hpp"
#include "worker/selection.hpp"

namespace lb::cli {
namespace {

constexpr const char* kReference = "reference";

struct ApplyOptions {
  std::string folder;
  std::string out;
  std::string variant = kReference;
  std::string config;
  std::string device = "auto";
  std::string tuning;
  Extensions extensions;
  std::vector<std::string> allowed;
};

Numerics allowed_numerics(const std::vector<std::string>& roundings, Dtype dtype) {
  Numerics numerics;
  for (const std::string& rounding : roundings) {
    if (rounding == "tap-partials") numerics.tap_partials = output_element(dtype);
    if (rounding == "running-total") numerics.running_total = output_element(dtype);
    if (rounding == "derived-operand") numerics.derived_operand = input_element(dtype);
    if (rounding == "short-accumulator") numerics.accumulator_bits = kFp8AccumulatorBits;
  }
  return numerics;
}

// A variant that only the CPU has needs no --device on a machine with a GPU.
std::string device_for(const ApplyOptions& options, const VariantList& variants) {
  const Variant& likeliest = worker::find_variant(variants, options.variant, DeviceKind::cuda);
  const bool is_for_cpu = options.variant != kAutoName && likeliest.info().device == DeviceKind::cpu;
  return options.device == "auto" && is_for_cpu ? "cpu" : options.device;
}

harness::Application run_chosen(const ApplyOptions& options, const CaseFolder& folder) {
  harness::ApplyChoice choice{
      .config = options.config,
      .expected_numerics = allowed_numerics(options.allowed, folder.posed.problem.layer.dtype)};
  if (options.variant == kReference) return harness::apply_case(folder, choice);
  const VariantList variants = load_variants(options.extensions, options.tuning);
  const worker::OpenedDevice opened = worker::open_named_device(device_for(options, variants));
  choice.device = opened.device.get();
  choice.variant = &worker::find_variant(variants, options.variant, opened.device->info().kind);
  return harness::apply_case(folder, choice);
}

void print_sizes(const Problem& problem) {
  std::cout << text("{}: {} rows in, {} rows out, {} edges\n", name_of(problem.layer.op), problem.rows_in(),
                    problem.rows_out(), problem.edges);
  if (problem.layer.op == Op::voxelize && problem.edges < problem.rows_in()) {
    std::cout << text("non-finite points dropped: {}\n", problem.rows_in() - problem.edges);
  }
}

bool print_judgement(const harness::Judgement& judgement) {
  const auto& [mismatch, voxel, error] = judgement.verdict;
  std::cout << (mismatch ? text("{}: wrong: {}\n", judgement.subject, *mismatch)
                         : text("{}: passed, largest error {:.3g}, at most {:.2f} of the bound\n",
                                judgement.subject, error.max_abs, error.bound_ratio));
  return !mismatch;
}

// Any array of the case's folder is an input, and any that some layer gives is an output.
void claim_files(const ApplyOptions& options) {
  FileClaims claims;
  claim_variant_files(claims, options.extensions, options.tuning);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(options.folder, ignored)) {
    if (!entry.is_directory(ignored)) claims.reads(entry.path(), "a file of the case");
  }
  const std::filesystem::path out = options.out;
  for (int index = static_cast<int>(Role::output); index < kRoleCount; ++index) {
    claims.writes(out / output_file_name(static_cast<Role>(index)), "--out");
  }
}

ExitStatus apply_folder(const ApplyOptions& options) {
  if (options.variant == kReference && !options.config.empty()) throw InputError("--config needs --variant");
  if (options.out.empty()) throw InputError("--out needs the name of a folder");
  if (FilePlace::of(std::filesystem::path(options.out) / kLayerFile).missing.empty()) {
    throw InputError(text(
        "{} is a case folder, and the outputs would replace its arrays; choose another --out", options.out));
  }
  options.extensions.enter_python_if_needed();
  claim_files(options);
  const CaseFolder folder = read_case_folder(options.folder);
  for (const std::string& note : folder.notes) std::cerr << "warning: " << note << '\n';
  const harness::Application applied = run_chosen(options, folder);

  print_sizes(folder.posed.problem);
  if (!applied.outputs.empty()) {
    const std::vector<std::string> files =
        write_output_folder(options.out, folder.posed.problem, applied.outputs);
    std::cout << text("wrote {} to {}\n", join(files, ", "), options.out);
  }
  bool fine = applied.not_run.empty();
  for (const harness::Judgement& judgement : applied.judgements) fine &= print_judgement(judgement);
  for (const std::string& reason : applied.not_run) std::cerr << "latticebench: " << reason << '\n';
  return fine ? ExitStatus::fine : ExitStatus::failed;
}

}  // namespace

void add_apply_command(CommandLine& line) {
  const auto options = std::make_shared<ApplyOptions>();
  Command command = line.add("apply", "Run one layer on your own arrays, or judge your own output");
  command.option("CASE_DIR", options->folder, "A folder with layer.json and .npy arrays")
      .option("-o,--out", options->out, "The folder that gets the outputs")
      .value_name("DIR")
      .required()
      .option("--variant", options->variant, "What computes the outputs; a variant is checked as well")
      .value_name("NAME")
      .option("--config", options->config, "The variant's configuration (default: its best guess)")
      .value_name("NAME")
      .option("--device", options->device, "Where the variant runs: auto, cpu or cuda:N")
      .value_name("DEVICE")
      .option("--tuning", options->tuning, "The tuning table that the variant auto reads")
      .value_name("TABLE")
      .option("--allow", options->allowed, "A rounding that expected.npy may have; may be repeated")
      .value_name("ROUNDING")
      .one_of({"tap-partials", "running-total", "derived-operand", "short-accumulator"});
  add_plugin_option(command, options->extensions);
  add_peer_option(command, options->extensions);
  command
      .examples({"latticebench apply case --out result",
                 "latticebench apply case --out result --variant cpu_gather_gemm",
                 "latticebench apply case --out result --allow tap-partials"})
      .runs([options] { return apply_folder(*options); });
}

}  // namespace lb::cli
