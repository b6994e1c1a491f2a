mod allocation;
mod plugins;
mod robust;
mod selectors;
