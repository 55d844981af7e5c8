#include <cstdio>

float difference_from_eigen(const char* model);

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const float difference = difference_from_eigen(argv[1]);
  std::printf("Sluice and Eigen differ by %g.\n", difference);
  return difference < 1e-5f ? 0 : 1;
}
