//! Layers, kernels, losses and optimisers.
