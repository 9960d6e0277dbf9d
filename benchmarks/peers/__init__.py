"""The schedulers that ours is measured against. `roster` lists them."""
