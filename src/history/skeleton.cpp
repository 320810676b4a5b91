#include "history/skeleton.hpp"

#include <charconv>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace lb::history {
namespace {

// Members of a result in which any plain number is as valid as any other.
bool is_measured(std::string_view key) {
  return key.ends_with("_us") || key == "error" || key == "activity" || key == "useful_flop_per_s" ||
         key == "floor_ratio";
}

// Relies on the zero byte that ends a std::string, which no rule accepts.
class Scanner {
 public:
  explicit Scanner(const std::string& file) : at_(file.data()), end_(at_ + file.size()) {}

  std::string file(const std::function<void(const Skeleton&)>& take) {
    const char *const start = at_, *list = nullptr, *list_end = nullptr;
    if (std::string_view(at_, end_).starts_with("\xEF\xBB\xBF")) at_ += 3;
    members([&](std::string_view key) {
      if (key != "results") return skip_value(2);
      require(list == nullptr);
      list = at_;
      items('[', ']', [&] { take(result()); });
      list_end = at_;
    });
    require(list != nullptr);
    return std::string(start, list).append("[]").append(list_end, end_);
  }

 private:
  static void require(bool holds) {
    if (!holds) throw InputError("not a plain result file");
  }

  char peek() {
    while (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t') ++at_;
    return *at_;
  }
  bool eat(char letter) {
    if (peek() != letter) return false;
    ++at_;
    return true;
  }

  template <class Action>
  void items(char open, char close, const Action& action) {
    require(eat(open));
    if (eat(close)) return;
    do {
      action();
    } while (eat(','));
    require(eat(close));
  }
  template <class Action>
  void members(const Action& action) {
    items('{', '}', [&] {
      const std::string_view key = string();
      require(eat(':'));
      action(key);
    });
  }

  std::string_view string() {
    require(eat('"'));
    const char* const start = at_;
    for (; *at_ != '"'; ++at_) {
      if (*at_ == '\\') ++at_;
      require(*at_ != 0);
    }
    return {start, at_++};
  }

  size_t digits() {
    const char* const start = at_;
    while (*at_ >= '0' && *at_ <= '9') ++at_;
    return at_ - start;
  }

  // Passes a number that is valid, not negative, and far from the limits of its type, or else nothing.
  bool plain_number(bool whole) {
    const char* const start = at_;
    const size_t count = digits();
    bool is_plain = count > 0 && count < (whole ? 10 : 30) && (count == 1 || *start != '0');
    if (is_plain && *at_ == '.') {
      ++at_;
      const size_t decimals = digits();
      is_plain = !whole && decimals > 0 && decimals < 30;
    }
    if (is_plain && (*at_ == 'e' || *at_ == 'E')) {
      at_ += at_[1] == '-' || at_[1] == '+' ? 2 : 1;
      const size_t exponent = digits();
      is_plain = !whole && exponent > 0 && exponent < 3;
    }
    if (!is_plain) at_ = start;
    return is_plain;
  }

  void skip_value(int depth) {
    const char first = peek();
    if (first == '"') {
      string();
    } else if (first == '{' || first == '[') {
      require(depth <= limits::kNesting);
      first == '{' ? members([&](std::string_view) { skip_value(depth + 1); })
                   : items('[', ']', [&] { skip_value(depth + 1); });
    } else {
      const char* const start = at_;
      while (*at_ > ',' ? *at_ != ']' && *at_ != '}' && *at_ != '/' : *at_ == '+') ++at_;
      require(at_ > start);
    }
  }

  void replace_since(const char* start) {
    skeleton_.json.append(copied_, start) += '1';
    copied_ = at_;
  }

  void measurement(int depth, std::optional<double>* kept = nullptr, bool whole = false) {
    peek();
    const char* const start = at_;
    if (!plain_number(whole)) return skip_value(depth);
    if (kept != nullptr) std::from_chars(start, at_, kept->emplace());
    replace_since(start);
  }

  // Their number varies too.
  void samples() {
    require(eat('['));
    if (eat(']')) return;
    const char* const start = at_;
    do {
      peek();
      require(plain_number(false));
    } while (eat(','));
    replace_since(start);
    require(eat(']'));
  }

  const Skeleton& result() {
    constexpr int kDepth = 4;  // of a member of a result
    skeleton_.json.clear();
    skeleton_.median_us = skeleton_.schedule_us = skeleton_.pack_us = std::nullopt;
    peek();
    copied_ = at_;
    members([&](std::string_view key) {
      if (!is_measured(key)) return skip_value(kDepth);
      if (key == "schedule_us") return measurement(kDepth, &skeleton_.schedule_us);
      if (key == "pack_us") return measurement(kDepth, &skeleton_.pack_us);
      if (peek() != '{') return measurement(kDepth);
      members([&](std::string_view part) {
        if (key != "time_us") return measurement(kDepth + 1);
        if (part == "median") return measurement(kDepth + 1, &skeleton_.median_us);
        if (part == "samples" && peek() == '[') return samples();
        measurement(kDepth + 1, nullptr, part != "spread");
      });
    });
    skeleton_.json.append(copied_, at_);
    return skeleton_;
  }

  const char *at_, *end_;
  const char* copied_ = nullptr;  // the skeleton has the text before this
  Skeleton skeleton_;
};

}  // namespace

std::string strip_results(const std::string& file, const std::function<void(const Skeleton&)>& take) {
  return Scanner(file).file(take);
}

}  // namespace lb::history
