// The passes of gaus-opt, for circt-opt and mlir-opt. gaus-opt says which there are, and runs them.

#include "HostVersion.h"
#include "Receiver.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

#include <unistd.h>

using namespace mlir;

namespace gaus {
namespace {

class ForwardingPass : public PassWrapper<ForwardingPass, OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ForwardingPass)

  explicit ForwardingPass(const Record &listed)
      : name(listed.name), summary(listed.text), rewrites(listed.kind == "rewrite") {}

  StringRef getName() const override { return name; }
  StringRef getArgument() const override { return name; }
  StringRef getDescription() const override { return summary; }

private:
  /// The Python side is the one place that knows the options, so they travel as text.
  LogicalResult initializeOptions(StringRef text,
                                  function_ref<LogicalResult(const Twine &)>) override {
    options = text.str();
    return success();
  }

  /// No dialect may be loaded while passes run, and we link none that we could name here.
  void getDependentDialects(DialectRegistry &registry) const override {
    if (rewrites)
      registry.addExtension(
          +[](MLIRContext *context, BuiltinDialect *) { context->loadAllAvailableDialects(); });
  }

  void runOnOperation() override {
    PrintedModule module = printPortable(getOperation(), rewrites);
    Reply reply = askWorker({name, options, std::move(module.text)});
    if (!reply.failure.empty())
      reply.records = {{"error", "", "", name + ": " + reply.failure}};
    if (failed(receive(name, getOperation(), module, reply.records)))
      signalPassFailure();
  }

  std::string name, summary, options;
  bool rewrites;
};

void registerPasses() {
  Reply reply = askWorker({"", "", ""});
  if (!reply.failure.empty()) {
    // The host gives a plugin no way to fail here.
    llvm::errs() << "error: GausPlugin.so: " << reply.failure << "\n";
    _exit(1);
  }
  for (const Record &listed : reply.records)
    registerPass([listed] { return std::make_unique<ForwardingPass>(listed); });
}

} // namespace
} // namespace gaus

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo mlirGetPassPluginInfo() {
  gaus::requireHostVersion(LLVM_VERSION_MAJOR);
  return {MLIR_PLUGIN_API_VERSION, "GausPlugin", "2", gaus::registerPasses};
}
