"""One module for each kind of store that deletion reaches over the network."""
