// gaus-schedule and gaus-verify for circt-opt and mlir-opt. The passes hand the IR to gaus-opt,
// and copy its attributes and diagnostics back, so the host's ops stay as they are.

#include "HostVersion.h"
#include "PortablePrinter.h"
#include "Worker.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Config/llvm-config.h"

#include <optional>

using namespace mlir;

namespace gaus {
namespace {

/// Carries a reply over to the host's IR.
class Receiver {
public:
  Receiver(Operation *root, ArrayRef<Operation *> operations)
      : root(root), operations(operations) {}

  /// Emits the diagnostics. Changes the attributes only if there is no error.
  LogicalResult receive(ArrayRef<Record> records) {
    for (const Record &record : records) {
      if (record.kind == "set" || record.kind == "remove")
        stage(record);
      else
        emit(record);
    }
    current.reset();
    if (hasError)
      return failure();
    for (auto &[op, name, value] : changes) {
      if (value)
        op->setAttr(name, value);
      else
        op->removeAttr(name);
    }
    return success();
  }

private:
  Operation *operationOf(const Record &record) const {
    size_t index = 0;
    bool isBad = StringRef(record.operation).getAsInteger(10, index) || index >= operations.size();
    return isBad ? root : operations[index];
  }

  void stage(const Record &record) {
    Attribute value;
    if (record.kind == "set") {
      auto [entry, isNew] = parsed.try_emplace(record.text);
      if (isNew)
        entry->second = parseAttribute(record.text, root->getContext());
      value = entry->second;
      if (!value && !hasError)
        emit({"error", record.operation, "", "this tool cannot parse " + record.text});
    }
    changes.emplace_back(operationOf(record), record.name, value);
  }

  void emit(const Record &record) {
    Location location = operationOf(record)->getLoc();
    if (record.kind == "note" && current) {
      current->attachNote(location) << record.text;
      return;
    }
    current.reset();
    hasError |= record.kind == "error";
    current.emplace(record.kind == "error"     ? emitError(location)
                    : record.kind == "warning" ? emitWarning(location)
                                               : emitRemark(location));
    *current << record.text;
  }

  Operation *root;
  ArrayRef<Operation *> operations;
  std::vector<std::tuple<Operation *, StringRef, Attribute>> changes;
  llvm::StringMap<Attribute> parsed;
  std::optional<InFlightDiagnostic> current;
  bool hasError = false;
};

template <typename Derived> class ForwardingPass : public PassWrapper<Derived, OperationPass<>> {
  /// The Python side is the one place that knows the options, so they travel as text.
  LogicalResult initializeOptions(StringRef text,
                                  function_ref<LogicalResult(const Twine &)>) override {
    options = text.str();
    return success();
  }

  void runOnOperation() override {
    Operation *root = this->getOperation();
    StringRef name = this->getArgument();
    PrintedModule module = printPortable(root);
    Reply reply = askWorker({name.str(), options, std::move(module.text)});
    if (!reply.failure.empty())
      reply.records = {{"error", "", "", name.str() + ": " + reply.failure}};
    if (failed(Receiver(root, module.operations).receive(reply.records)))
      this->signalPassFailure();
  }

  std::string options;
};

struct GausSchedule : ForwardingPass<GausSchedule> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GausSchedule)
  StringRef getArgument() const override { return "gaus-schedule"; }
  StringRef getDescription() const override {
    return "Schedule every region that an adapter knows; gaus-opt --help lists the options";
  }
};

struct GausVerify : ForwardingPass<GausVerify> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GausVerify)
  StringRef getArgument() const override { return "gaus-verify"; }
  StringRef getDescription() const override { return "Check the schedule that the IR carries"; }
};

} // namespace
} // namespace gaus

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo mlirGetPassPluginInfo() {
  gaus::requireHostVersion(LLVM_VERSION_MAJOR);
  return {MLIR_PLUGIN_API_VERSION, "GausPlugin", "1", [] {
            PassRegistration<gaus::GausSchedule>();
            PassRegistration<gaus::GausVerify>();
          }};
}
