mod aggregators;
mod learning;
mod partition;
