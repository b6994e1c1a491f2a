//! Saving and restoring lists of like parts.

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;

pub(crate) fn save_each(parts: &[impl Plugin]) -> Vec<Saved> {
    parts.iter().map(Plugin::save).collect()
}

pub(crate) fn restore_each(parts: &mut [impl Plugin], saved: &[Saved]) -> Result<(), PluginError> {
    check_fit(parts.len() == saved.len())?;
    parts.iter_mut().zip(saved).try_for_each(|(part, saved)| part.restore(saved))
}

pub(crate) fn check_fit(fits: bool) -> Result<(), PluginError> {
    if fits { Ok(()) } else { Err("the saved agent does not fit these settings".into()) }
}
