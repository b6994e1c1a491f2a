mod allocation;
mod plugins;
mod robust;
