#pragma once

#include "../core/Board.h"

namespace qentropy {
namespace detail {

// Made on first use, so that a sketch's own global constructors may call the library.
Board& esp32();

// Reads the chip's generator with the ADC as its noise source. The radio, the ADC and I2S must not
// be in use. It is no part of Board, so that only a sketch that asks for it links it.
bool readAdcNoise(void* out, size_t size);

}  // namespace detail
}  // namespace qentropy
