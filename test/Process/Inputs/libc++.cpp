// Throws in threads, through the library's own code and through destructors.

#include <algorithm>
#include <cassert>
#include <filesystem>
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <vector>

static std::atomic<int> Ended;

struct Counted {
  ~Counted() { ++Ended; }
};

static long double parse(const std::string &Text) {
  static thread_local Counted ForThread;
  Counted ForCall;
  return std::stold(Text);
}

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test, as it should.
int main() {
  std::vector<std::future<long double>> Results;
  for (const char *Text : {"1.5", "none", "40.5", "1e99999"})
    Results.push_back(std::async(std::launch::async, parse, Text));
  std::map<std::string, long double> Sums;
  for (std::future<long double> &Result : Results)
    try {
      Sums["good"] += Result.get();
    } catch (const std::logic_error &Problem) {
      ++Sums[dynamic_cast<const std::out_of_range *>(&Problem) ? "large"
                                                               : "bad"];
    }
  std::ostringstream Out;
  for (const auto &[Name, Sum] : Sums)
    Out << Name << '=' << Sum << ';';
  assert(std::regex_match(Out.str(), std::regex("bad=1;good=42;l[a-z]+=1;")));
  assert(Ended >= 4 && std::filesystem::is_directory("/"));
}
