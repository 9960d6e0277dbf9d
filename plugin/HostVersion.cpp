// This calls nothing of the host's, since any such call could already crash.

#include "HostVersion.h"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

namespace gaus {

void requireHostVersion(int builtFor) {
  std::string command = "/proc/" + std::to_string(getpid()) + "/exe --version </dev/null 2>&1";
  FILE *answer = popen(command.c_str(), "r");
  if (!answer)
    return;
  int found = builtFor;
  for (char line[512]; fgets(line, sizeof line, answer);)
    if (size_t at = std::string(line).find("LLVM version "); at != std::string::npos)
      sscanf(line + at, "LLVM version %d", &found);
  pclose(answer);
  if (found != builtFor) {
    fprintf(stderr,
            "error: GausPlugin.so was built for MLIR %d, but this tool has MLIR %d; "
            "put this tool first on PATH and run 'make plugin' again\n",
            builtFor, found);
    _exit(1);
  }
}

} // namespace gaus
