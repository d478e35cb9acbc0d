#include "base/settings.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Text, AListOfFoldersKeepsItsEmptyEntries) {
  EXPECT_THAT(split_at_colons(":a::bc:"), ::testing::ElementsAre("", "a", "", "bc", ""));
  EXPECT_THAT(split_at_colons("a"), ::testing::ElementsAre("a"));
  EXPECT_TRUE(split_at_colons("").empty());
}

TEST(Text, SizesReadInAnyUsualSpelling) {
  EXPECT_EQ(parse_bytes("100"), 100);
  for (const char* text : {"64K", "64k", "64 KiB", "64kb", "65536B"}) EXPECT_EQ(parse_bytes(text), 65536) << text;
  EXPECT_EQ(parse_bytes("3G"), std::size_t{3} << 30);
  for (const char* text : {"", "K", "-1", "1.5M", "4 Ki", "4x", "99999999999T"})
    EXPECT_FALSE(parse_bytes(text)) << text;
  EXPECT_EQ(format_bytes(2 << 20), "2 MiB");
  EXPECT_EQ(format_bytes(1025), "1025 B");
}

TEST(Settings, DefaultsPrintAsDeclared) {
  for (const Setting& setting : setting_table()) EXPECT_EQ(setting.print(Settings()), setting.fallback);
}

TEST(Settings, NamesAndValuesIgnoreLetterCase) {
  Settings settings;
  settings.set("Summary", "ON");
  settings.set("ALLREDUCE", "Host");
  EXPECT_TRUE(settings.summary);
  EXPECT_EQ(settings.algorithm[index_of(Collective::allreduce)], "host");
}

TEST(Settings, BadInputNamesTheCauseAndChangesNothing) {
  Settings settings;
  EXPECT_THAT([&] { settings.set("colour", "red"); }, ThrowsMessage<Error>(HasSubstr("no setting 'colour'")));
  EXPECT_THAT([&] { settings.set("summary", "maybe"); }, ThrowsMessage<Error>(HasSubstr("use on or off")));
  EXPECT_THAT([&] { settings.set("chunk", "1G"); }, ThrowsMessage<Error>(HasSubstr("from 64 B to 128 KiB")));
  EXPECT_EQ(settings.chunk_bytes, 0);
}

TEST(Settings, KeepTheCaseOfAFilesNameButNotOfTheWordNone) {
  Settings settings;
  settings.set("profile", "Run.json");
  EXPECT_EQ(settings.profile, "Run.json");
  settings.set("profile", "None");
  EXPECT_EQ(settings.profile, Settings().profile);
}

TEST(Settings, ComeFromTheEnvironment) {
  Settings settings;
  setenv("TUTTI_CHUNK", "4K", 1);
  setenv("TUTTI_SUMMARY", "", 1);
  settings.read_environment();
  EXPECT_EQ(settings.chunk_bytes, 4096);
  EXPECT_FALSE(settings.summary);
  setenv("TUTTI_CHUNK", "big", 1);
  EXPECT_THAT([&] { settings.read_environment(); }, ThrowsMessage<Error>(HasSubstr("TUTTI_CHUNK: ")));
  unsetenv("TUTTI_CHUNK");
  unsetenv("TUTTI_SUMMARY");
}

}  // namespace
}  // namespace tutti
