#pragma once

#include <nlohmann/json.hpp>

#include "support/desk.hpp"

namespace lb::test {

// A desk with a copy of the samples on it.
struct SampleDesk : Desk {
  SampleDesk() {
    using std::filesystem::copy_options;
    std::filesystem::copy(LATTICEBENCH_SAMPLES, path(),
                          copy_options::recursive | copy_options::overwrite_existing);
  }
  Json json(const std::string& name) const { return Json::parse(read(name)); }
};

// Every stored value is in its place. Objects may have gained keys.
inline void check_kept(const Json& stored, const Json& today, const std::string& place = "") {
  INFO(place);
  if (stored.is_object()) {
    for (const auto& [key, value] : stored.items()) {
      INFO(key);
      REQUIRE(today.contains(key));
      check_kept(value, today.at(key), text("{}/{}", place, key));
    }
  } else if (stored.is_array()) {
    REQUIRE(today.size() == stored.size());
    for (size_t i = 0; i < stored.size(); ++i) check_kept(stored[i], today.at(i), text("{}/{}", place, i));
  } else {
    CHECK(today.dump() == stored.dump());
  }
}

}  // namespace lb::test
