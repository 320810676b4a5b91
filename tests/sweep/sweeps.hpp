#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "sweep/parse.hpp"

namespace lb::test {

inline Sweep parsed(const std::string& json, const std::vector<std::string>& variants = {}) {
  return parse_sweep(JsonNode::parse(json, "s.json"), variants);
}

// A sweep with the clouds `c` and `d`, and these other members.
inline std::string with_clouds(const std::string& members) {
  return R"({"clouds": {"c": {"generate": "shell", "resolution": 12}, "d": {"generate": "line", "size": 9}},)" +
         members + "}";
}

inline std::string with_case(const std::string& keys) {
  return with_clouds(R"("cases": [{"cloud": "c", )" + keys + "}]");
}

inline std::vector<std::string> ids_of(const Sweep& sweep) {
  std::vector<std::string> ids;
  ids.reserve(sweep.cases.size());
  for (const Case& one : sweep.cases) ids.push_back(one.id);
  return ids;
}

inline const Case& case_named(const Sweep& sweep, const std::string& id) {
  const auto found = std::ranges::find(sweep.cases, id, &Case::id);
  REQUIRE(found != sweep.cases.end());
  return *found;
}

inline void check_refused(const std::string& json, const std::string& part) {
  const std::string message = message_of([&] { parsed(json, {"direct", "implicit_mma"}); });
  CAPTURE(json.substr(0, 400), message, part);
  CHECK(contains(message, part));
}

}  // namespace lb::test
