"""The coupled relaxation as Triton kernels, for a batch of members."""
