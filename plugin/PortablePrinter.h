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
  /// The host's locations. The text names each by `locationPrefix` and its index.
  std::vector<mlir::Location> locations;
};

constexpr llvm::StringLiteral locationPrefix = "gaus:";

/// Only with `keepsData` does the text hold large constants, which have no bearing on a schedule.
PrintedModule printPortable(mlir::Operation *root, bool keepsData);

} // namespace gaus

#endif // GAUS_PLUGIN_PORTABLE_PRINTER_H
