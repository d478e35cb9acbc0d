#include "model/links_file.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace tutti {
namespace {

const char* const clean_links = "* * 10gbit 20us\nnode2 * 2.5gbit\nrank:1 * 500mbit\n";

TEST(LinksFile, LaterLinesOverrideEarlierOnesInOneDirection) {
  const std::vector<std::string> hosts = {"node1", "Node1", "node2.example.org"};
  const Costs costs = LinksFile(clean_links).costs(hosts);
  EXPECT_EQ(costs.hosts, 2);
  EXPECT_FLOAT_EQ(costs.between(0, 2).seconds_per_byte, 8e-10F);
  EXPECT_FLOAT_EQ(costs.between(2, 1).seconds_per_byte, 3.2e-9F);
  EXPECT_FLOAT_EQ(costs.between(2, 1).latency_seconds, 20e-6F);
  EXPECT_THAT(costs.slowness, testing::Pointwise(testing::FloatNear(1e-3), {1.0F, 20.0F, 1.0F}));
}

TEST(LinksFile, ReadsAlikeHoweverItWasSaved) {
  for (const char* text : {
           "\xef\xbb\xbf* * 10gbit 20us\r\nnode2 * 2.5gbit\r\nrank:1 * 500mbit",
           "Rack1 Q3\nhost1,host2,rate\n#N/A is unmeasured\n* * 10gbit 20us\nnode2 * 2.5gbit\nrank:1 * 500mbit",
           "Our links\n\nFrom;To;Rate;Latency\n*;*;10 Gbit/s;20 µs\n;;;\nNODE2;*;2500 Mbit/s;\nRank:1;*;0.5gbit;\n",
           "\"*\",\"*\",\"0.02ms\",\"1.25 GByte/s\" # all\r'node2'\t*\t2.5e9 bit\rrank:1, *, 62.5mbyte\r",
       })
    EXPECT_EQ(LinksFile(text).print(), LinksFile(clean_links).print()) << text;
}

TEST(LinksFile, TakesSlurmsRangesBesideTheShellsAndKnowsWhatMatchesNothing) {
  const auto matches = [](const std::string& pattern, const std::string& host) {
    return LinksFile("Cluster2 links\n" + pattern + ",*,1gbit").unused_lines({&host, 1}).empty();
  };
  for (const char* pattern : {"node[01-16]", "node[03,09]", "n*[01-02,08-100]", "node0[19]", "node[0-1][1,9]"})
    EXPECT_TRUE(matches(pattern, "Node09.example.org")) << pattern;
  for (const char* pattern : {"node[1-16]", "node[10-16]", "node[001-016]", "node[09]", "node[01-16]a", "rank:1"})
    EXPECT_FALSE(matches(pattern, "node09")) << pattern;
  EXPECT_TRUE(matches("r[8-12]n[1,3]", "r10n3"));
}

TEST(LinksFile, RefusesWhatIsAmbiguousOrWrongWithTheLineAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"a b 2,5gbit", "line 1: '2' is no rate"},
      {"a b 100 MB/s", "one of those units"},
      {"a b 100mbps", "one of those units"},
      {"a b 100", "line 1: '100' is no rate"},
      {"a b 1gbit\r\n\r\na b", "line 3: write FROM TO RATE"},
      {"node1 node2\nnode2 node1 1gbit", "line 1: it has no rate"},
      {"Links\nparis lyon n/a 20us\nlyon paris 1gbit", "line 2: it has no rate"},
      {"paris 300mbyte\nlyon paris 1gbit", "line 1: it has no rate"},
      {"a b 1gbit\n#REF!,b,1gbit", "line 2: '#REF!' is a spreadsheet's error"},
      {"a b 1gbit,#N/A", "'#N/A'"},
      {"a 1gbit", "write FROM TO RATE"},
      {"to,from,rate\na,b,1gbit", "in that order"},
      {"a b 0gbit", "out of range"},
      {"a b -1gbit", "out of range"},
      {"a b 1gbit 2gbit", "two rates"},
      {"a b 20us", "no rate"},
      {"rank:x * 1gbit", "is no rank"},
      {"rank:1 b 1gbit", "must be *"},
      {"# nothing\n", "names no link"},
      {std::string("a\0 \0", 4), "not UTF-8"},
  };
  for (const auto& one : cases)
    EXPECT_THAT([&] { LinksFile{one.first}; }, testing::ThrowsMessage<Error>(testing::HasSubstr(one.second)));
  const std::vector<std::string> hosts = {"a.lan", "b.lan"};
  EXPECT_THAT([&] { LinksFile("a b\n* * 1gbit").costs(hosts); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("line 1: it has no rate")));
  EXPECT_THAT([] { LinksFile::read("/dev/zero"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("over 4 MiB")));
  EXPECT_THAT([] { LinksFile::read("/"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("cannot be read")));
}

}  // namespace
}  // namespace tutti
