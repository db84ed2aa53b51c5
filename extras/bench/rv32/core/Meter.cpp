#include "Meter.h"

#include <string.h>

#include "Heap.h"
#include "Host.h"

extern uint32_t stackTop[] __asm__("__stack");

namespace rv32 {
namespace {

constexpr size_t StackWords = 16 * 1024;
constexpr uint32_t Paint = 0xA5C35A3C;

// The timer of QEMU's virt machine, which ticks every 100 instructions.
// NOLINTBEGIN(performance-no-int-to-ptr)
volatile uint64_t& timerNow() { return *reinterpret_cast<volatile uint64_t*>(0x200BFF8); }
volatile uint64_t& timerAlarm() { return *reinterpret_cast<volatile uint64_t*>(0x2004000); }
// NOLINTEND(performance-no-int-to-ptr)

uint32_t started = 0;
uint32_t ticksPerSample = 0;
uint32_t samples[1 << 18];
size_t sampleCount = 0;

__attribute__((interrupt, aligned(4))) void takeSample() {
  uint32_t address = 0;
  __asm__ __volatile__("csrr %0, mepc" : "=r"(address));
  if (sampleCount < sizeof samples / sizeof *samples) samples[sampleCount++] = address;
  timerAlarm() = timerNow() + ticksPerSample;
}

void startSampling() {
  timerAlarm() = timerNow() + ticksPerSample;
  __asm__ __volatile__("csrw mtvec, %0; csrs mie, %1; csrsi mstatus, 8"
                       :
                       : "r"(takeSample), "r"(0x80));
}

uint32_t* stackBottom() {
  uint32_t* top = stackTop;
  __asm__("" : "+r"(top));  // the compiler must not take the linker's symbol for an array's start
  return top - StackWords;
}

}  // namespace

void startMeter() {
  ask(Call::Start, 0, &ticksPerSample, sizeof ticksPerSample);
  const uint32_t* pointer = nullptr;
  __asm__ __volatile__("mv %0, sp" : "=r"(pointer));
  for (volatile uint32_t* at = stackBottom(); at < pointer; at++) *at = Paint;
  heapUse.peak = heapUse.now;
  sampleCount = 0;
  if (ticksPerSample > 0) startSampling();
  started = instructions();
}

void stopMeter(const char* name, bool succeeded) {
  const uint32_t count = instructions() - started;
  __asm__ __volatile__("csrci mstatus, 8" : : : "memory");
  const volatile uint32_t* deepest = stackBottom();
  while (*deepest == Paint) deepest++;
  struct {
    uint32_t instructions, heap, heapAfter, stack;
    char name[32];
  } report = {
      count, heapUse.peak, heapUse.now, static_cast<uint32_t>(4 * (stackTop - deepest)), {}};
  strncpy(report.name, name, sizeof report.name - 1);
  tell(Call::Samples, 0, samples, sampleCount * sizeof *samples);
  tell(Call::Stop, succeeded, &report, sizeof report);
}

}  // namespace rv32
