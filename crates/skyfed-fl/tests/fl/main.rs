mod aggregators;
mod attacks;
mod federation;
mod learning;
mod models;
mod partition;
