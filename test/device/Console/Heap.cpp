// Counts wolfSSL's allocations, and fails a chosen one, or all that pass a limit.
#include <malloc.h>
#include <wolfssl.h>

#include <atomic>

#include "Commands.h"

namespace {

std::atomic<long> live(0);
std::atomic<long> made(0);
std::atomic<long> doomed(-1);
std::atomic<size_t> used(0);
std::atomic<size_t> limit(SIZE_MAX);

void* allocate(size_t size) {
  if (made++ == doomed || used + size > limit) return nullptr;
  live++;
  void* block = malloc(size);
  used += malloc_usable_size(block);
  return block;
}

void release(void* block) {
  if (block != nullptr) live--;
  used -= malloc_usable_size(block);
  free(block);
}

void* reallocate(void* block, size_t size) {
  if (block == nullptr) return allocate(size);
  if (made++ == doomed) return nullptr;
  used -= malloc_usable_size(block);
  block = realloc(block, size);
  used += malloc_usable_size(block);
  return block;
}

const int Installed = wolfSSL_SetAllocators(allocate, release, reallocate);

const Command All[] = {
    {"heap",
     [](Call& c) {
       c.put("live", live);
       c.put("made", made + Installed);
     }},
    {"limit_heap", [](Call& c) { limit = used + c.number(); }},
    {"fail_allocation", [](Call& c) { doomed = made + c.number(); }},
};

}  // namespace
