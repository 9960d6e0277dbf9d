"""The ports of a module and the storage inside it, behind one protocol."""
