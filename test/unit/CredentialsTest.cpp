#include <QEntropy/client/Credentials.h>
#include <QEntropy/support/Cobs.h>
#include <QEntropy/support/Crc32.h>
#include <gtest/gtest.h>

#include "Hex.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

const char Line[] =
    "qe1;host=fd00::1;port=5684;path=direct;group=ML-KEM-768;id=Ab3dE6gH;key=AAEC-_8;crc=dd7a19a8";

Status parse(const std::string& line) {
  Credentials credentials;
  return parseCredentials(line.c_str(), credentials);
}

}  // namespace

TEST(Crc32, HasTheStandardCheckValue) { EXPECT_EQ(crc32("123456789", 9), 0xCBF43926); }

TEST(Cobs, EncodesInPlaceAndSplitsLongRuns) {
  const auto encoded = [](Bytes data) {
    const size_t size = data.size();
    data.insert(data.begin(), cobsOverhead(size), 0xEE);
    data.resize(encodeCobs(data.data() + cobsOverhead(size), size, data.data()));
    return data;
  };
  EXPECT_EQ(encoded(fromHex("00 00")), fromHex("01 01 01"));
  EXPECT_EQ(encoded(fromHex("11 22 00 33")), fromHex("03 11 22 02 33"));
  EXPECT_EQ(encoded(Bytes(254, 0xFF)), Bytes(255, 0xFF));
  Bytes longest(size_t{4} * 255, 0xFF);
  longest.push_back(73);
  longest.insert(longest.end(), 72, 0xFF);
  EXPECT_EQ(encoded(Bytes(1088, 0xFF)), longest);
}

TEST(Credentials, EveryFieldIsRead) {
  Credentials credentials;
  ASSERT_TRUE(parseCredentials(Line, credentials).ok());
  EXPECT_TRUE(credentials.host == "fd00::1");
  EXPECT_EQ(credentials.proofs.mode, Mode::Key);
  EXPECT_EQ(credentials.port, 5684);
  EXPECT_EQ(credentials.path, Path::Direct);
  EXPECT_EQ(credentials.group, Group::MlKem768);
  EXPECT_TRUE(credentials.proofs.identity == "Ab3dE6gH");
  Bytes key(5);
  EXPECT_TRUE(credentials.proofs.key.decode(key.data(), key.size()));
  EXPECT_EQ(key, fromHex("000102fbff"));
}

TEST(Credentials, EveryCutIsRefusedAsSuch) {
  const std::string line = Line;
  for (size_t size = 3; size < line.size(); size++) {
    EXPECT_EQ(parse(line.substr(0, size)), Status::CredentialsDamaged) << size;
    if (size >= 12) {
      EXPECT_EQ(parse(line.substr(line.size() - size)), Status::CredentialsDamaged) << size;
    }
  }
}

TEST(Credentials, EveryMistypedCharacterIsRefusedAsSuch) {
  for (size_t i = 0; i < strlen(Line); i++) {
    std::string line = Line;
    line[i] = 'x';
    EXPECT_EQ(parse(line), Status::CredentialsDamaged) << i;
  }
}

TEST(Credentials, NoneAtAll) {
  Credentials credentials;
  EXPECT_EQ(parseCredentials(nullptr, credentials), Status::CredentialsMissing);
  EXPECT_EQ(parse(" \r\n"), Status::CredentialsMissing);
}

TEST(Status, EveryCodeHasATextOfItsOwn) {
  std::set<std::string> texts;
  for (int code = 0; code <= Status::KeyStorageFailed; code++) {
    EXPECT_TRUE(texts.insert(Status(static_cast<Status::Code>(code)).c_str()).second) << code;
  }
}
