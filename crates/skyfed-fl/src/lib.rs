//! Partitions, local training, attacks, reputation and aggregation.
