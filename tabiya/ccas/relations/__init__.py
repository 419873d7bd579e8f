"""Relations between pieces, such as ``wN.attacks``: their names, values, kernels, words and arrows."""
