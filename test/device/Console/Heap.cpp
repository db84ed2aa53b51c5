// Counts wolfSSL's allocations, and fails a chosen one.
#include <wolfssl.h>

#include <atomic>

#include "Commands.h"

namespace {

std::atomic<long> live(0);
std::atomic<long> made(0);
std::atomic<long> doomed(-1);

void* allocate(size_t size) {
  if (made++ == doomed) return nullptr;
  live++;
  return malloc(size);
}

void release(void* block) {
  if (block != nullptr) live--;
  free(block);
}

void* reallocate(void* block, size_t size) {
  if (block == nullptr) return allocate(size);
  return made++ == doomed ? nullptr : realloc(block, size);
}

const int Installed = wolfSSL_SetAllocators(allocate, release, reallocate);

const Command All[] = {
    {"heap",
     [](Call& c) {
       c.put("live", live);
       c.put("made", made + Installed);
     }},
    {"fail_allocation", [](Call& c) { doomed = made + c.number(); }},
};

}  // namespace
