// Reads one sweep a line and prints "ok" or the parser's complaint for each, for schema_test.py.
#include <iostream>

#include "core/error.hpp"
#include "sweep/parse.hpp"

int main() {  // NOLINT(bugprone-exception-escape): any other exception fails the test, as it should
  for (std::string line; std::getline(std::cin, line);) {
    try {
      lb::parse_sweep(lb::JsonNode::parse(line, "sweep"));
      std::cout << "ok\n";
    } catch (const lb::InputError& error) {
      std::cout << error.what() << '\n';
    }
  }
}
