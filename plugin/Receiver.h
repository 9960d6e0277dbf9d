// Carries the reply of gaus-opt over to the host's IR.

#ifndef GAUS_PLUGIN_RECEIVER_H
#define GAUS_PLUGIN_RECEIVER_H

#include "PortablePrinter.h"
#include "Worker.h"

namespace gaus {

/// Emits the diagnostics of `pass` on `sent`. Changes `root` only if none is an error.
mlir::LogicalResult receive(llvm::StringRef pass, mlir::Operation *root, const PrintedModule &sent,
                            llvm::ArrayRef<Record> records);

} // namespace gaus

#endif // GAUS_PLUGIN_RECEIVER_H
