mod learning;
mod partition;
