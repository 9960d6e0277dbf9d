"""A whole input: its regions as a tree, solved from the leaves, and the reports on them."""
