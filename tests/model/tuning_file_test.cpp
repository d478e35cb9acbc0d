#include "model/tuning_file.hpp"

#include <gmock/gmock.h>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "coll/select/candidates.hpp"
#include "coll/select/tuned.hpp"

namespace tutti {
namespace {

Tuning parsed_tuning(std::string_view text) {
  return parse_tuning(text, [](const TeamShape& shape, const TunedRule& rule) { vet_rule(shape, rule); });
}

std::string meaning_of(std::string_view text) { return print_tuning(parsed_tuning(text), false); }

TEST(TuningFile, TheFirstFormatOpensWhole) {
  const Tuning tuning = read_tuning(TUTTI_FORMATS "/tuning-1.txt");
  EXPECT_EQ(tuning.machine, "a made-up processor with 8 cpus");
  const auto node = tuning.rules_for({.ranks = 4});
  ASSERT_EQ(node.size(), 5);
  EXPECT_EQ(node[0].method, (Method{"tree", {.radix = 2}}));
  EXPECT_EQ(std::tuple(node[2].collective, node[2].from_bytes, node[2].below_bytes, node[2].method, node[2].line),
            std::tuple(Collective::bcast, 4 * kib, 1536 * kib, Method{"staged", {.piece_bytes = 16 * kib}}, 8));
  EXPECT_EQ(node[3].method, (Method{"cma", {.throttle = 2}}));
  EXPECT_EQ(tuning.rules_for({8, 4})[0].method, (Method{"ring", {.piece_bytes = 32 * kib, .leaders = 2}}));
  EXPECT_EQ(tuning.rules_for({16, 1, true, true})[0].below_bytes, SIZE_MAX);
  EXPECT_DOUBLE_EQ(tuning.model[Tier::network][Term::gap](512 * kib), 4200e-6);
  EXPECT_EQ(print_tuning(parsed_tuning(print_tuning(tuning))), print_tuning(tuning));
  EXPECT_THAT(print_tuning(tuning), testing::HasSubstr("# 1.20x as fast as auto at 32 KiB"));
}

TEST(TuningFile, ReadsAlikeHoweverItWasSaved) {
  const std::string clean =
      meaning_of("tutti-tuning 1\nteam ranks=2\nbcast 4K max staged chunk=8K\nmodel numa copy 1K=0.5");
  for (const char* text : {
           "\xef\xbb\xbfTutti-Tuning 1\r\nTEAM Ranks=2\r\nBCAST 4096 MAX Staged chunk=8KiB\r\nmodel numa copy "
           "1024=5e-1",
           "Team choices for 2 ranks\n\ntutti-tuning;1;;;\n;;;;\nteam;ranks=2;nodes=1\nbcast;4 KiB;max;staged;chunk = "
           "8 K\n"
           "\"model\",\"numa\",\"copy\",\"1K=0.50\" # by hand\n",
           "tutti-tuning\t1\rmodel\tnuma\tcopy\t1k=.5\rteam\tranks=2\tcrowded=no\rbcast\t4k\tmax\tstaged\tchunk=8k\r",
       })
    EXPECT_EQ(meaning_of(text), clean) << text;
}

TEST(TuningFile, NamesTheLineAndTheCauseOfAFault) {
  for (const auto& [line, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"bcast 1K 8K flag", "overlap those of line 3"},
           {"broadcast 4K 8K flag", "it starts with 'broadcast'"},
           {"reduce 8K 4K flag", "the second size cannot be '4k'"},
           {"reduce 0 1.5M flag", "cannot be '1.5m'"},
           {"reduce 0 1,024 flag", "has no '='"},
           {"reduce 0 max ring", "reduce cannot be 'ring' within a node"},
           {"reduce 0 max flag radix=2", "no effect"},
           {"reduce 0 max tree radix=1", "radix cannot be '1'"},
           {"reduce 0 max staged segment=1K", "no parameter 'segment'"},
           {"team ranks=8 nodes=8 network_shape=torus:3x3", "has 9 nodes"},
           {"gatherv 0 4K host", "share no size"},
           {"gatherv 0 max cma", "use one of auto, host"},
           {"reduce 0 max", "too short"},
           {"team ranks=2", "the same team"},
           {"team ranks=2 nodes=3", "a rank for each node"},
           {"model cache copy 8=0,5", "a point for decimals"},
           {"model cache copy 8=nan", "is no time"},
           {"model cache copy 8=1 4=2", "do not rise"},
           {"model moon copy 8=1", "no level 'moon'"},
           {"tutti-tuning 1", "a second file"},
       }) {
    EXPECT_THAT(
        [text = line] { parsed_tuning("tutti-tuning 1\nteam ranks=2\nbcast 0 4K flag\n" + text); },
        testing::ThrowsMessage<Error>(testing::AllOf(testing::StartsWith("line 4: "), testing::HasSubstr(cause))));
  }
  EXPECT_THAT([] { parsed_tuning("tutti-tuning 2"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("newer")));
  for (const char* text : {"", "{\"format\": 1}", "team ranks=2\ntutti-tuning 1"})
    EXPECT_THAT([&] { parsed_tuning(text); }, testing::ThrowsMessage<Error>(testing::HasSubstr("must come first")));
}

TEST(Tuning, AnUpdateKeepsWhatWasNotMeasuredAgain) {
  Tuning tuning = parsed_tuning(
      "tutti-tuning 1\nteam ranks=2\nbcast 0 max tree\nteam ranks=3\nscan 0 8 host\n"
      "model numa copy 8=1\nmodel numa crowd 8=1");
  tuning.update(parsed_tuning("tutti-tuning 1\nteam ranks=2\nbcast 1K 2K flag\nmodel numa copy 8=2"));
  EXPECT_EQ(print_tuning(tuning, false),
            meaning_of("tutti-tuning 1\nteam ranks=2\nbcast 0 1K tree\nbcast 1K 2K flag\nbcast 2K max tree\n"
                       "team ranks=3\nscan 0 8 host\nmodel numa copy 8=2\nmodel numa crowd 8=1"));
}

TEST(Tuning, AnotherMpisRulesServeButForThoseThatLeadToIt) {
  Tuning tuning = parsed_tuning(
      "tutti-tuning 1\nteam ranks=2 mpi=a\nbcast 0 8 host\nscan 0 8 staged\n"
      "team ranks=2 mpi=b\nreduce 0 8 host");
  Tuning other = tuning;
  tuning.narrow_to("b");
  EXPECT_THAT(tuning.rules_for({2}), testing::ElementsAre(testing::Field(&TunedRule::collective, Collective::reduce)));
  other.narrow_to("c");
  EXPECT_THAT(other.rules_for({2}), testing::ElementsAre(testing::Field(&TunedRule::collective, Collective::scan)));
}

TEST(Tuning, NamesAnMpiByItsVersionText) {
  EXPECT_EQ(mpi_name("Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4"), "openmpi-4.1.4");
  EXPECT_EQ(mpi_name("MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7"), "mpich-4.0.2");
  EXPECT_EQ(mpi_name("MVAPICH2 Version      :\t2.3.7\n"), "mvapich2-2.3.7");
  EXPECT_EQ(mpi_name("Intel(R) MPI Library 2021.17 for Linux* OS"), "intel-2021.17");
}

}  // namespace
}  // namespace tutti
