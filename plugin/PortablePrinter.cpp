// This is the generic form, but for two things that would tie it to the host's version and
// dialects: properties are plain attributes, and a location is a number and a file:line:column.

#include "PortablePrinter.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"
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

/// The data of a `dense_resource` lies outside the ops, and would not come back with them.
Attribute withDataInline(Attribute attribute) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(attribute);
  AsmResourceBlob *blob = resource ? resource.getRawHandle().getBlob() : nullptr;
  if (!blob)
    return attribute;
  ShapedType type = resource.getType();
  ArrayRef<char> data = blob->getData();
  if (!type.getElementType().isIntOrFloat())
    return attribute;
  size_t bytes = llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  if (data.size() != bytes * type.getNumElements())
    return attribute;
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, ArrayRef<bool>(SmallVector<bool>(data)));
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

OpPrintingFlags flagsFor(bool keepsData) {
  // Versions of MLIR lay out hexadecimal data differently.
  OpPrintingFlags flags = OpPrintingFlags().printLargeElementsAttrWithHex(-1);
  return flags.elideLargeElementsAttrs(keepsData ? INT64_MAX : 1024);
}

class Printer {
public:
  Printer(MLIRContext *context, PrintedModule &module, bool keepsData)
      : os(module.text), state(context, flagsFor(keepsData)), locations(module.locations),
        keepsData(keepsData) {}

  void print(Operation *op) {
    list(op->getResults());
    os << (op->getNumResults() ? " = " : "");
    quote(op->getName().getStringRef());
    list(op->getOperands(), "(", ")");
    if (op->getNumSuccessors())
      list(op->getSuccessors(), "[", "]");
    if (op->getNumRegions())
      list(op->getRegions(), " (", ")");
    NamedAttrList attributes = attributesOf(op);
    if (keepsData)
      for (NamedAttribute each : NamedAttrList(attributes))
        attributes.set(each.getName(), withDataInline(each.getValue()));
    print(attributes.getDictionary(op->getContext()));
    list(op->getOperandTypes(), " : (", ")");
    list(op->getResultTypes(), " -> (", ")");
    printLocation(op->getLoc());
    os << '\n';
  }

  void print(Attribute attribute) { attribute.print(os, state); }

private:
  void printLocation(Location location) {
    auto [entry, isNew] = locationNumbers.try_emplace(location, locations.size());
    if (isNew)
      locations.push_back(location);
    os << " loc(\"" << locationPrefix << entry->second << '"';
    if (auto place = location->findInstanceOf<FileLineColLoc>()) {
      os << '(';
      quote(place.getFilename().getValue());
      os << ':' << place.getLine() << ':' << place.getColumn() << ')';
    }
    os << ')';
  }

  void print(Region &region) {
    os << "{\n";
    for (Block &block : region) {
      print(&block);
      os << '(';
      llvm::interleaveComma(block.getArguments(), os, [&](Value argument) {
        print(argument);
        os << ": ";
        print(argument.getType());
        printLocation(argument.getLoc());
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
  DenseMap<Location, size_t> locationNumbers;
  std::vector<Location> &locations;
  bool keepsData;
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

PrintedModule printPortable(Operation *root, bool keepsData) {
  PrintedModule module;
  Printer printer(root->getContext(), module, keepsData);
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
