// This is the generic form, but for two things that would tie it to the host's version and
// dialects: properties are plain attributes, and locations are file:line:column.

#include "PortablePrinter.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;

namespace gaus {
namespace {

NamedAttrList attributesOf(Operation *op) {
  NamedAttrList attributes(op->getAttrDictionary());
  if (auto properties = dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
    for (NamedAttribute property : properties)
      attributes.set(property.getName(), property.getValue());
  return attributes;
}

class Printer {
public:
  Printer(MLIRContext *context, std::string &text)
      // Large constants, such as weights, have no bearing on a schedule.
      : os(text), state(context, OpPrintingFlags().elideLargeElementsAttrs(1024)) {}

  void print(Operation *op) {
    list(op->getResults());
    os << (op->getNumResults() ? " = " : "");
    quote(op->getName().getStringRef());
    list(op->getOperands(), "(", ")");
    if (op->getNumSuccessors())
      list(op->getSuccessors(), "[", "]");
    if (op->getNumRegions())
      list(op->getRegions(), " (", ")");
    print(attributesOf(op).getDictionary(op->getContext()));
    list(op->getOperandTypes(), " : (", ")");
    list(op->getResultTypes(), " -> (", ")");
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>()) {
      os << " loc(";
      quote(place.getFilename().getValue());
      os << ':' << place.getLine() << ':' << place.getColumn() << ")\n";
    } else {
      os << " loc(unknown)\n";
    }
  }

  void print(Attribute attribute) { attribute.print(os, state); }

private:
  void print(Region &region) {
    os << "{\n";
    for (Block &block : region) {
      print(&block);
      os << '(';
      llvm::interleaveComma(block.getArguments(), os, [&](Value argument) {
        print(argument);
        os << ": ";
        print(argument.getType());
      });
      os << "):\n";
      for (Operation &op : block)
        print(&op);
    }
    os << '}';
  }

  void print(Type type) { type.print(os, state); }
  void print(Value value) { os << "%v" << number(value.getAsOpaquePointer()); }
  void print(Block *block) { os << "^b" << number(block); }

  template <typename Range> void list(Range &&items, StringRef open = "", StringRef close = "") {
    os << open;
    llvm::interleaveComma(items, os, [&](auto &&item) { print(item); });
    os << close;
  }

  void quote(StringRef text) {
    os << '"';
    llvm::printEscapedString(text, os);
    os << '"';
  }

  unsigned number(const void *key) { return numbers.try_emplace(key, numbers.size()).first->second; }

  llvm::raw_string_ostream os;
  AsmState state;
  DenseMap<const void *, unsigned> numbers;
};

/// Whether `sibling` is a library or a global that `text` may name. An isolated op is never one,
/// as another thread may be running a pass on it.
bool isReferenced(Operation &sibling, StringRef text) {
  if (sibling.hasTrait<OpTrait::IsIsolatedFromAbove>() || sibling.getNumOperands())
    return false;
  auto name = dyn_cast_or_null<StringAttr>(attributesOf(&sibling).get("sym_name"));
  if (!name)
    return false;
  std::string reference;
  llvm::raw_string_ostream(reference) << FlatSymbolRefAttr::get(name);
  return text.contains(reference);
}

} // namespace

PrintedModule printPortable(Operation *root) {
  PrintedModule module;
  Printer printer(root->getContext(), module.text);
  auto record = [&](Operation *op) { module.operations.push_back(op); };

  // The root is printed first, since its text tells which siblings it needs.
  printer.print(root);
  module.text += "}) ";
  Operation *parent = root->getParentOp();
  printer.print(parent ? parent->getDiscardableAttrDictionary()
                       : DictionaryAttr::get(root->getContext()));
  std::string tail = std::exchange(module.text, "\"builtin.module\"() ({\n");
  if (parent)
    for (Operation &sibling : *root->getBlock())
      if (&sibling != root && isReferenced(sibling, tail)) {
        printer.print(&sibling);
        sibling.walk(record);
      }
  root->walk(record);
  module.text += tail + " : () -> ()\n";
  return module;
}

} // namespace gaus
