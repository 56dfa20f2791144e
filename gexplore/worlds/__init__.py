"""The environments of Dai et al. (2019), and what a new one has to provide."""
