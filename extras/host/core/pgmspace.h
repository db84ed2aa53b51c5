#pragma once

#include <string.h>

#define PROGMEM
#define F(text) (text)
#define pgm_read_byte(address) (*(const unsigned char*)(address))
#define pgm_read_word(address) (*(const unsigned short*)(address))
#define pgm_read_dword(address) (*(const unsigned int*)(address))
#define memcpy_P memcpy
