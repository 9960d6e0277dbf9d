// MLIR has no stable binary interface, so a plugin works only in the version it was built for.

#ifndef GAUS_PLUGIN_HOST_VERSION_H
#define GAUS_PLUGIN_HOST_VERSION_H

namespace gaus {

/// Ends the process with an error if the host's --version names another major version of LLVM.
void requireHostVersion(int builtFor);

} // namespace gaus

#endif // GAUS_PLUGIN_HOST_VERSION_H
