// A bare pool and the range function, to compare with their models.
#include <QEntropy/pool/Pool.h>
#include <QEntropy/pool/Range.h>
#include <QEntropy/support/Wipe.h>

#include "Commands.h"

namespace {

using namespace qentropy::detail;

Pool pool;

void add(Call& call) {
  const auto origin = static_cast<Origin>(call.number());
  const Bytes data = call.bytes();
  pool.add(origin, data.data(), data.size(), call.number());
  call.put("ready", pool.full());
}

void draw(Call& call) {
  Bytes out(call.number());
  pool.draw(out.data(), out.size());
  call.put("hex", out.data(), out.size());
  if (!out.empty()) wipe(out.data(), out.size());
}

void range(Call& call) {
  const auto next = [&call] { return static_cast<uint32_t>(call.number()); };
  call.put("number", uniformBelow(next(), next));
}

const Command All[] = {
    {"pool_clear", [](Call&) { pool.clear(); }},
    {"pool_add", add},
    {"pool_draw", draw},
    {"range", range},
};

}  // namespace
