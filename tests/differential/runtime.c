// Runs entry number argv[1] on the words of standard input until they end.
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 word;
void enter(int64_t number);

word take(void) {
  word taken;
  if (fread(&taken, sizeof taken, 1, stdin) != 1) exit(0);
  return taken;
}

void give(word given) { fwrite(&given, sizeof given, 1, stdout); }

int main(int count, char **arguments) {
  for (;;) take(), enter(atoi(arguments[1]));
}

// What `memref.copy` calls where a view has gaps. Sizes and then strides follow the offset.
struct view { char *allocated, *aligned; int64_t offset, figures[]; };
struct unranked { int64_t rank; struct view *view; };

void memrefCopy(int64_t bytes, struct unranked *source, struct unranked *target) {
  int64_t rank = source->rank, count = 1;
  struct view *from = source->view, *to = target->view;
  for (int dim = 0; dim < rank; ++dim) count *= from->figures[dim];
  for (int64_t at = 0; at < count; ++at) {
    int64_t read = from->offset, written = to->offset, rest = at;
    for (int dim = rank - 1; dim >= 0; rest /= from->figures[dim--]) {
      read += rest % from->figures[dim] * from->figures[rank + dim];
      written += rest % from->figures[dim] * to->figures[rank + dim];
    }
    memcpy(to->aligned + written * bytes, from->aligned + read * bytes, bytes);
  }
}

// Tasks run one after the other, so a stream is a queue without a depth.
enum { MOST_WORDS = 1 << 16 };
static struct stream {
  struct stream *next;
  intptr_t address;
  long given, pushed, popped;
  word words[MOST_WORDS];
} *streams;

static void fail(const char *message) { fputs(message, stderr), exit(1); }

static struct stream *find(intptr_t address) {
  struct stream *each = streams;
  while (each && each->address != address) each = each->next;
  return each;
}

void open_stream(intptr_t address) {
  struct stream *made = malloc(sizeof *made);
  made->next = streams, made->address = address, made->given = made->pushed = made->popped = 0;
  streams = made;
}

// This and `pop` follow every access that may be to a stream, and ignore other memories.
void push(intptr_t address, word stored) {
  struct stream *stream = find(address);
  if (stream && stream->pushed == MOST_WORDS) fail("a stream is too long");
  if (stream) stream->words[stream->pushed++] = stored;
}

word pop(intptr_t address, word loaded) {
  struct stream *stream = find(address);
  if (stream && stream->popped == stream->pushed) fail("an empty stream is read");
  return stream ? stream->words[stream->popped++] : loaded;
}

void fill_stream(intptr_t address) {
  open_stream(address);
  for (long left = streams->given = take(); left; --left) push(address, take());
}

// The words that the kernel took or left.
void dump_stream(intptr_t address) {
  struct stream *stream = find(address);
  give(stream->popped + stream->pushed - stream->given);
  for (long at = 0; at < stream->pushed; ++at)
    if (at < stream->popped || at >= stream->given) give(stream->words[at]);
}

// LLVM takes a rounding mode as a promise about the processor, and does not set it.
enum { NEAREST_EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, NEAREST_AWAY };

void set_rounding(int64_t mode) {
  fesetround((int[]){FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}[mode]);
}

double rounded(double number, int64_t exponent_bits, int64_t fraction_bits, int64_t mode) {
  if (!isfinite(number) || number == 0) return number;
  int bias = (1 << (exponent_bits - 1)) - 1;
  int last_place = fmax(ilogb(number), 1 - bias) - fraction_bits;
  double (*whole[])(double) = {nearbyint, floor, ceil, trunc, round};
  double scaled = ldexp(number, -last_place);
  double result = ldexp(whole[mode](scaled), last_place);
  double largest = ldexp(2 - ldexp(1, -fraction_bits), bias);
  if (fabs(result) <= largest) return result;
  int stays_finite = mode == TOWARD_ZERO || mode == (number > 0 ? DOWNWARD : UPWARD);
  return copysign(stays_finite ? largest : INFINITY, number);
}

// libgcc has these only from version 13. A bf16 is returned in the low half of a float's register.
float __truncdfbf2(double number) {
  float single = rounded(number, 8, 7, NEAREST_EVEN);
  uint32_t bits;
  memcpy(&bits, &single, sizeof bits);
  bits >>= 16;
  memcpy(&single, &bits, sizeof bits);
  return single;
}

float __truncsfbf2(float number) { return __truncdfbf2(number); }
