mod aggregators;
mod attacks;
mod compression;
mod federation;
mod learning;
mod methods;
mod models;
mod partition;
