mod aggregators;
mod attacks;
mod federation;
mod learning;
mod partition;
