#include <cstdio>
#include <cstdlib>

#include "core/error.hpp"
#include "core/json/fields.hpp"
#include "core/text.hpp"
#include "variants/python/interpreter.hpp"
#include "worker/local_worker.hpp"
#include "worker/process.hpp"
#include "worker/protocol.hpp"

namespace lb::worker {
namespace {

class Server {
 public:
  explicit Server(VariantSource variants_for) : variants_for_(std::move(variants_for)) {}

  void run() {
    tell("hello", "protocol", kProtocolVersion);
    for (std::string line; channel_.receive(line) == Channel::Heard::line;) {
      try {
        Json reply = answer(JsonNode::parse(line, "the supervisor's request"));
        reply["event"] = "reply";
        channel_.send(json_line(reply));
      } catch (const InputError& error) {
        tell("refused", "message", error.what());
      } catch (const std::bad_alloc&) {
        give_up(kHostMemoryMessage);
      } catch (const std::exception& error) {
        give_up(error.what());
      }
    }
  }

 private:
  void tell(const char* event, const char* key, const Json& value) {
    channel_.send(json_line({{"event", event}, {key, value}}));
  }

  [[noreturn]] void give_up(const char* cause) {
    tell("fatal", "message", cause);
    std::_Exit(static_cast<int>(ExitStatus::failed));  // destructors would only meet a broken device
  }

  void open(const JsonNode& request) {
    const int protocol = read_as<int>(request.at("protocol"));
    if (protocol > kProtocolVersion) {
      throw InputError(text("this build speaks protocol {}, not {}", kProtocolVersion, protocol));
    }
    const auto setup = read_as<Setup>(request.at("setup"));
    python::on_compiling([this](bool now) { tell("compiling", "now", now); });
    worker_ = make_local_worker(setup, variants_for_(setup),
                                {[this](const Result& result) { tell("opened", "result", result); },
                                 [this](const std::string& config) { tell("stage", "config", config); }});
  }

  Json answer(const JsonNode& request) {
    const std::string kind = request.at("request").string();
    Json reply;
    if (kind == "open") {
      open(request);
      reply["greeting"] = worker_->greeting();
    } else if (!worker_) {
      throw InputError("the first request must be \"open\"");
    } else if (kind == "configs") {
      reply["configs"] = worker_->configs(read_as<Job>(request.at("job")));
    } else if (kind == "measure") {
      reply["result"] =
          worker_->measure(read_as<Job>(request.at("job")), read_as<harness::Effort>(request.at("effort")));
      reply["environment"] = worker_->greeting().environment;
    } else if (kind == "replay") {
      reply["replay"] = worker_->replay(read_as<std::vector<Job>>(request.at("steps")),
                                        read_as<harness::ReplayOptions>(request.at("options")));
    } else if (kind == "save_failure") {
      worker_->save_failure(read_as<Result>(request.at("result")), request.at("folder").string(),
                            read_as<double>(request.at("seconds")));
    } else {
      throw InputError(text("this build's worker knows no request \"{}\"", kind));
    }
    return reply;
  }

  VariantSource variants_for_;
  Channel channel_ = attach_to_supervisor();
  std::unique_ptr<Worker> worker_;
};

}  // namespace

void serve_supervisor(const VariantSource& variants_for) {
  // What a variant prints just before it crashes is what its author wants to read.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Server(variants_for).run();
}

}  // namespace lb::worker
