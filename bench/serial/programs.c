// The twins of programs.mlir.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next(uint64_t state) { return state * 6364136223846793005u + 1442695040888963407u; }

static double uniform(uint64_t state) { return (int64_t)(state >> 11) * 0x1p-53; }

int64_t shuffle(int64_t n) {
  uint64_t table[1024] = {0}, state = 1;
  for (int64_t i = 0; i < n; i++) {
    uint64_t old = table[state >> 54];
    table[state >> 54] = state;
    state = next(state) ^ old;
  }
  return state;
}

int64_t sieve(int64_t n) {
  char *is_multiple = calloc(n, 1);
  int64_t count = 0;
  for (int64_t i = 2; i < n; i++) {
    if (is_multiple[i]) continue;
    for (int64_t j = i * i; j < n; j += i) is_multiple[j] = 1;
    count++;
  }
  free(is_multiple);
  return count;
}

static int64_t recurse(int64_t n) { return n < 2 ? n : recurse(n - 1) + recurse(n - 2); }

int64_t fibonacci(int64_t n) { return recurse(n); }

static int64_t place(int64_t *columns, int64_t n, int64_t row) {
  if (row == n) return 1;
  int64_t total = 0;
  for (int64_t column = 0; column < n; column++) {
    int is_safe = 1;
    for (int64_t above = 0; above < row; above++) {
      int64_t right = columns[above] - column, down = row - above;
      is_safe &= (right != 0) & (right != down) & (-right != down);
    }
    if (!is_safe) continue;
    columns[row] = column;
    total += place(columns, n, row + 1);
  }
  return total;
}

int64_t queens(int64_t n) {
  int64_t columns[n];
  return place(columns, n, 0);
}

int64_t collatz(int64_t n) {
  int64_t steps = 0;
  for (int64_t i = 0; i < n; i++)
    for (uint64_t x = steps + 3; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x >> 1;
  return steps;
}

int64_t insertion_sort(int64_t n) {
  int32_t sorted[n];
  uint64_t state = 1;
  for (int64_t i = 0, at; i < n; i++) {
    int32_t key = (state = next(state)) >> 33;
    for (at = i; at > 0 && sorted[at - 1] > key; at--) sorted[at] = sorted[at - 1];
    sorted[at] = key;
  }
  return sorted[n / 2];
}

double gauss_seidel(int64_t n) {
  double u[24][24] = {[0][9] = 100};
  for (int64_t t = 0; t < n; t++)
    for (int i = 1; i < 23; i++)
      for (int j = 1; j < 23; j++)
        u[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j + 1] + u[i][j - 1]) * 0.25;
  return u[9][9];
}

double monte_carlo(int64_t n) {
  uint64_t state = 1;
  double total = 0;
  for (int64_t i = 0; i < n; i++) {
    double u = uniform(state = next(state)), v = uniform(state = next(state));
    total += exp(sqrt(log(u) * -2) * sin(v * 6.283185307179586));
  }
  return total;
}

int64_t rows(int64_t n) {
  int8_t table[64][8] = {0};
  uint64_t state = 1;
  for (int64_t i = 0; i < n; i++) {
    int8_t *row = table[state >> 58], spare[8] = {0};
    for (int j = 0; j < 8; j++) {
      spare[state >> 61] = state;
      state = next(state ^ row[j]);
    }
    memcpy(row, spare, 8);
  }
  return state;
}

double logistic_f16(int64_t n) {
  _Float16 x = 0.25;
  for (int64_t i = 0; i < n; i++) {
    _Float16 room = 1 - x, grown = (_Float16)3.75 * x;
    x = grown * room;
  }
  return x;
}

int64_t printing(int64_t n) {
  FILE *nowhere = fopen("/dev/null", "w");
  uint64_t state = 1;
  for (int64_t i = 0; i < n; i++, state = next(state)) fprintf(nowhere, "%lld\n", (long long)state);
  fclose(nowhere);
  return state;
}
