//! A simulator and optimiser for federated learning between vehicles and UAVs.
