// Prints IR so that another version of MLIR parses it with no dialect loaded.

#ifndef GAUS_PLUGIN_PORTABLE_PRINTER_H
#define GAUS_PLUGIN_PORTABLE_PRINTER_H

#include "mlir/IR/Operation.h"

#include <string>
#include <vector>

namespace gaus {

struct PrintedModule {
  /// A module whose last op is the root. The ops before it are those that the root refers to.
  std::string text;
  /// The host's op for each op within that module, inner ones first.
  std::vector<mlir::Operation *> operations;
};

PrintedModule printPortable(mlir::Operation *root);

} // namespace gaus

#endif // GAUS_PLUGIN_PORTABLE_PRINTER_H
