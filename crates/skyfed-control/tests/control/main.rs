mod allocation;
mod plugins;
