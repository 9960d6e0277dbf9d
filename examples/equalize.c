// Stretches the contrast of an image, so that its grey levels are equally common.
#include <stdint.h>
#include <string.h>

#define SIDE 32
#define LEVELS 256

static void accumulate(uint16_t *counts, int length) {
  uint16_t sum = 0;
  for (uint16_t *p = counts; p < counts + length; p++) *p = sum += *p;
}

void equalize(const uint8_t image[SIDE][SIDE], uint8_t result[SIDE][SIDE]) {
  uint16_t counts[LEVELS];
  memset(counts, 0, sizeof counts);
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) counts[image[y][x]]++;
  accumulate(counts, LEVELS);
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) {
#pragma HLS pipeline II=1
      result[y][x] = counts[image[y][x]] * (LEVELS - 1) / (SIDE * SIDE);
    }
}
