#include <algorithm>
#include <optional>

#include "core/error.hpp"
#include "core/json/fields.hpp"
#include "core/text.hpp"
#include "worker/process.hpp"
#include "worker/protocol.hpp"

namespace lb::worker {
namespace {

// Loading clouds and computing references take long on large cases, and are no variant's fault.
constexpr double kLeastHarnessSeconds = 1800;
// On a few voxels, a step that takes this long will never end.
constexpr double kProbeSeconds = 3;
constexpr double kHelloSeconds = 60;

// A Python variant's first calls may compile and tune, and cannot be told from a hang.
double compiling_seconds(double timeout_seconds) { return std::max(60.0, 10 * timeout_seconds); }

// How one request ended.
struct Exchange {
  Status status = Status::passed;  // or how the worker was lost
  std::string reason;
  std::string config;  // the last one to run
  std::optional<Result> opened;
  std::optional<JsonNode> reply;
};

std::optional<JsonNode> parse_message(const std::string& line, const std::string& binary) {
  try {
    return JsonNode::parse(line, binary);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

class RemoteWorker : public Worker {
 public:
  RemoteWorker(std::string binary, Setup setup, double timeout_seconds)
      : binary_(std::move(binary)), setup_(std::move(setup)), timeout_seconds_(timeout_seconds) {
    greeting_ = start();
    // A fresh process must not fall back to the CPU if a crash took the GPU away.
    setup_.device = greeting_.environment.device.option();
  }

  const Greeting& greeting() const override { return greeting_; }

  std::vector<std::string> configs(const Job& job) override {
    const Json request{{"request", "configs"}, {"job", job}};
    const Exchange done = ask(request, timeout_seconds_);
    return done.reply ? read_as<std::vector<std::string>>(done.reply->at("configs"))
                      : std::vector<std::string>{};
  }

  Result measure(const Job& job, const harness::Effort& effort) override {
    const Json request{{"request", "measure"}, {"job", job}, {"effort", effort}};
    const Exchange done = ask(request, timeout_seconds_);
    if (!done.reply) return lost_result(job, done);
    keep_ceilings(read_as<Environment>(done.reply->at("environment")), greeting_.environment);
    auto result = read_as<Result>(done.reply->at("result"));
    // A CPU variant's stray writes can reach the harness's own memory.
    if (result.status == Status::wrong && setup_.device == "cpu") process_.reset();
    return result;
  }

  harness::Replay replay(const std::vector<Job>& steps, const harness::ReplayOptions& options) override {
    const Json request{{"request", "replay"}, {"steps", steps}, {"options", options}};
    const Exchange done = ask(request, timeout_seconds_);
    return done.reply ? read_as<harness::Replay>(done.reply->at("replay"))
                      : harness::Replay{done.status, done.reason};
  }

  void save_failure(const Result& failed, const std::string& folder, double seconds) override {
    const Json request{
        {"request", "save_failure"}, {"result", failed}, {"folder", folder}, {"seconds", seconds}};
    ask(request,
        failed.status == Status::wrong ? timeout_seconds_ : std::min(timeout_seconds_, kProbeSeconds));
    process_.reset();
  }

 private:
  static Result lost_result(const Job& job, const Exchange& done) {
    Result result =
        done.opened.value_or(Result{.id = job.id(), .case_id = job.case_id, .variant = job.variant});
    result.config = done.config.empty() && job.configs != kBestConfig ? job.configs : done.config;
    result.status = done.status;
    result.reason = done.reason;
    return result;
  }

  void hear_hello() {
    const bool in_python = setup_.extensions.need_python();
    std::string line;
    if (process_->channel().receive(line, in_python ? kLeastHarnessSeconds : kHelloSeconds) !=
        Channel::Heard::line) {
      throw InputError(
          text("{}: {}: it ended with {}", binary_,
               in_python ? "cannot start a worker in Python" : "not a latticebench that can be a worker",
               process_->stop().cause));
    }
    const int protocol = read_as<int>(JsonNode::parse(line, binary_).at("protocol"));
    if (protocol > kProtocolVersion) {
      throw InputError(
          text("{}: speaks protocol {}, and this build only up to {}; start the newer build instead", binary_,
               protocol, kProtocolVersion));
    }
  }

  Greeting start() {
    process_.emplace(binary_, setup_.extensions.need_python());
    hear_hello();
    const Json request{{"request", "open"}, {"protocol", kProtocolVersion}, {"setup", setup_}};
    const Exchange done = exchange(request, timeout_seconds_);
    if (!done.reply)
      throw std::runtime_error(text("cannot start a worker on {}: {}", setup_.device, done.reason));
    return read_as<Greeting>(done.reply->at("greeting"));
  }

  Exchange ask(const Json& request, double timeout_seconds) {
    setup_.ceilings = greeting_.environment;
    if (!process_ && start().sweep_digest != greeting_.sweep_digest) {
      throw InputError(text("{}: the sweep or its variants changed during the run", setup_.sweep));
    }
    return exchange(request, timeout_seconds);
  }

  Exchange exchange(const Json& request, double timeout_seconds) {
    const double harness_seconds = std::max(kLeastHarnessSeconds, timeout_seconds);
    process_->channel().send(json_line(request));
    Exchange done;
    double seconds = harness_seconds;
    bool compiles = false;
    const auto patience = [&] {
      return compiles ? std::max(seconds, compiling_seconds(timeout_seconds_)) : seconds;
    };
    std::string line;
    Channel::Heard heard = Channel::Heard::line;
    while ((heard = process_->channel().receive(line, patience())) == Channel::Heard::line) {
      const std::optional<JsonNode> message = parse_message(line, binary_);
      if (!message) return lose(done, Status::crashed, "the worker's channel was written over");
      const std::string event =
          message->is_object() && message->find("event") ? message->at("event").string() : "";
      if (event == "reply") {
        done.reply = message;
        process_->seen_alive();
        return done;
      }
      if (event == "refused") throw InputError(message->at("message").string());
      if (event == "fatal") {
        const std::string cause = message->at("message").string();
        return lose(done, cause == kHostMemoryMessage ? Status::out_of_memory : Status::crashed, cause);
      }
      if (event == "opened") done.opened = read_as<Result>(message->at("result"));
      if (event == "stage") {
        const std::string config = message->at("config").string();
        if (!config.empty()) done.config = config;
        seconds = config.empty() ? harness_seconds : timeout_seconds;
      }
      if (event == "compiling") compiles = message->at("now").boolean();
    }
    if (heard == Channel::Heard::closed) {
      const Ending ending = process_->stop();
      return lose(done, ending.status, ending.reason);
    }
    return lose(done, Status::timeout,
                text("no progress in {} s{} (see --timeout)", patience(), compiles ? " of compiling" : ""));
  }

  Exchange lose(Exchange done, Status status, const std::string& reason) {
    process_->stop();
    process_.reset();
    done.status = status;
    done.reason = reason;
    return done;
  }

  std::string binary_;
  Setup setup_;
  double timeout_seconds_;
  std::optional<WorkerProcess> process_;
  Greeting greeting_;
};

}  // namespace

std::unique_ptr<Worker> start_worker(const std::string& binary, const Setup& setup, double timeout_seconds) {
  return std::make_unique<RemoteWorker>(binary, setup, timeout_seconds);
}

}  // namespace lb::worker
