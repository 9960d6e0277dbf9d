#include "Receiver.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringMap.h"

#include <optional>
#include <thread>

using namespace mlir;

namespace gaus {
namespace {

template <typename T> T numbered(const std::vector<T> &items, StringRef number, T otherwise) {
  size_t index = 0;
  return number.getAsInteger(10, index) || index >= items.size() ? otherwise : items[index];
}

/// The parser has taken most plain attributes as properties, but not those that are C++ values.
void adoptProperties(Operation *op) {
  if (!op->isRegistered() || !op->getPropertiesStorage() || op->getRawDictionaryAttrs().empty())
    return;
  auto stated = dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute());
  NamedAttrList all(stated ? stated.getValue() : ArrayRef<NamedAttribute>());
  for (NamedAttribute each : op->getRawDictionaryAttrs())
    all.set(each.getName(), each.getValue());
  auto emitError = [op] { return op->emitOpError(); };
  if (failed(op->setPropertiesFromAttribute(all.getDictionary(op->getContext()), emitError)))
    return;
  if (auto properties = dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
    for (NamedAttribute each : properties)
      op->removeDiscardableAttr(each.getName());
}

class Receiver {
public:
  Receiver(StringRef pass, Operation *root, const PrintedModule &sent)
      : pass(pass), root(root), context(root->getContext()), sent(sent) {}

  LogicalResult receive(ArrayRef<Record> records) {
    for (const Record &record : records) {
      if (record.kind == "set" || record.kind == "remove")
        stage(record);
      else if (record.kind == "needs")
        require(record);
      else if (record.kind == "module")
        replaceRoot(record.text);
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
  void stage(const Record &record) {
    Operation *op = numbered(sent.operations, record.number, root);
    Attribute value;
    if (record.kind == "set") {
      auto [entry, isNew] = parsed.try_emplace(record.text);
      if (isNew)
        entry->second = parseAttribute(record.text, context);
      if (!(value = entry->second))
        fail(op->getLoc(), "this tool cannot parse " + record.text);
    }
    changes.emplace_back(op, record.name, value);
  }

  void require(const Record &record) {
    if (context->isOperationRegistered(record.name))
      return;
    Location place = numbered(sent.locations, record.number, originOf(record.text));
    StringRef name = StringRef(record.name).split('.').first;
    Dialect *dialect = context->getLoadedDialect(name);
    if (dialect && !dialect->allowsUnknownOperations())
      fail(place, "the result needs the op '" + record.name +
                      "', which this tool's version of the dialect lacks");
    else if (!dialect && !context->allowsUnregisteredDialects())
      fail(place, "the result needs the dialect '" + name +
                      "', which this tool lacks; use circt-opt, or pass "
                      "--allow-unregistered-dialect");
  }

  void replaceRoot(StringRef text) {
    if (hasError)
      return;
    Location place = root->getLoc();
    std::string refusal;
    OwningOpRef<ModuleOp> module;
    {
      // Other threads may be reporting on other modules.
      ScopedDiagnosticHandler handler(context, [&, us = std::this_thread::get_id()](Diagnostic &d) {
        if (std::this_thread::get_id() != us)
          return failure();
        if (refusal.empty() && d.getSeverity() == DiagnosticSeverity::Error)
          refusal = d.str();
        return success();
      });
      module = parseSourceString<ModuleOp>(text, ParserConfig(context, /*verifyAfterParse=*/false));
      if (module)
        module->walk(adoptProperties);
    }
    if (!module || !refusal.empty())
      return fail(place, "this tool cannot read the result: " + refusal);
    module->getOperation()->setLoc(place);
    restoreLocations(*module);
    if (failed(verify(*module)))
      return fail(place, "this tool's version of MLIR or CIRCT refuses the result");
    root->getRegion(0).takeBody(module->getBodyRegion());
    root->setAttrs(module->getOperation()->getAttrDictionary());
  }

  /// Where the ops in a symbol come from if they name no place: the symbol that it replaces.
  Location originOf(StringRef symbol) {
    if (symbols.empty())
      for (Operation &op : root->getRegion(0).getOps())
        if (auto name = op.getAttrOfType<StringAttr>("sym_name"))
          symbols.try_emplace(name.getValue(), op.getLoc());
    auto found = symbols.find(symbol);
    return found == symbols.end() ? root->getLoc() : found->second;
  }

  void restoreLocations(ModuleOp module) {
    for (Operation &op : module.getOps()) {
      auto symbol = op.getAttrOfType<StringAttr>("sym_name");
      Location origin = originOf(symbol ? symbol.getValue() : "");
      AttrTypeReplacer replacer;
      replacer.addReplacement([&](LocationAttr place) -> std::pair<Attribute, WalkResult> {
        StringRef name = isa<NameLoc>(place) ? cast<NameLoc>(place).getName().getValue() : "";
        if (name.consume_front(locationPrefix))
          return {LocationAttr(numbered(sent.locations, name, origin)), WalkResult::skip()};
        // The bindings call text that they parse from memory "-".
        auto inFile = dyn_cast<FileLineColLoc>(place);
        if (isa<UnknownLoc>(place) || (inFile && inFile.getFilename().getValue() == "-"))
          return {LocationAttr(origin), WalkResult::skip()};
        return {place, WalkResult::advance()};
      });
      replacer.recursivelyReplaceElementsIn(&op, /*replaceAttrs=*/true, /*replaceLocs=*/true);
    }
  }

  /// Only the first failure is told, since the others tend to follow from it.
  void fail(Location location, const Twine &message) {
    current.reset();
    if (!std::exchange(hasError, true))
      emitError(location) << pass << ": " << message;
  }

  void emit(const Record &record) {
    Location location = numbered(sent.locations, record.number, root->getLoc());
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

  StringRef pass;
  Operation *root;
  MLIRContext *context;
  const PrintedModule &sent;
  std::vector<std::tuple<Operation *, StringRef, Attribute>> changes;
  llvm::StringMap<Attribute> parsed;
  llvm::StringMap<Location> symbols;
  std::optional<InFlightDiagnostic> current;
  bool hasError = false;
};

} // namespace

LogicalResult receive(StringRef pass, Operation *root, const PrintedModule &sent,
                      ArrayRef<Record> records) {
  return Receiver(pass, root, sent).receive(records);
}

} // namespace gaus
