// A first-fit allocator that counts. picolibc's zeroes every block, which the ESP32's does not.
#include "Heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

rv32::HeapUse rv32::heapUse;

namespace {

// The blocks in use, in the order of their addresses.
struct alignas(8) Block {
  Block* previous;
  Block* next;
  size_t size;

  char* end() { return reinterpret_cast<char*>(this + 1) + (size + 7) / 8 * 8; }
};

Block arena[256 * 1024 / sizeof(Block)];  // the first is the head of the list

Block* blockOf(void* memory) { return static_cast<Block*>(memory) - 1; }

}  // namespace

void* malloc(size_t size) {
  size = (size + 3) / 4 * 4;
  for (Block* before = arena; before != nullptr; before = before->next) {
    Block* limit = before->next != nullptr ? before->next : arena + sizeof arena / sizeof *arena;
    if (static_cast<size_t>(reinterpret_cast<char*>(limit) - before->end()) <
        sizeof(Block) + size) {
      continue;
    }
    auto* block = reinterpret_cast<Block*>(before->end());
    *block = {before, before->next, size};
    if (before->next != nullptr) before->next->previous = block;
    before->next = block;
    rv32::heapUse.now += size;
    if (rv32::heapUse.now > rv32::heapUse.peak) rv32::heapUse.peak = rv32::heapUse.now;
    return block + 1;
  }
  return nullptr;
}

void free(void* memory) {
  if (memory == nullptr) return;
  const Block* block = blockOf(memory);
  block->previous->next = block->next;
  if (block->next != nullptr) block->next->previous = block->previous;
  rv32::heapUse.now -= block->size;
}

// Always moves the block: the worst case for the peak.
void* realloc(void* memory, size_t size) {
  void* moved = malloc(size);
  if (moved == nullptr || memory == nullptr) return moved;
  const size_t old = blockOf(memory)->size;
  memcpy(moved, memory, old < size ? old : size);
  free(memory);
  return moved;
}
