"""The linear-chain CRF itself, over any states: the lattice, the weights and two trainers."""
