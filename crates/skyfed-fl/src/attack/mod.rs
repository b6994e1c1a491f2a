//! What dishonest vehicles and UAVs do.

mod adaptive;
mod alie;
mod backdoor;
mod disguised;
mod false_reports;
mod free_rider;
mod gaussian;
mod honest;
mod ipm;
mod label_flip;
mod min_max;
mod settings;
mod sign_flip;

pub use self::adaptive::Adaptive;
pub use self::alie::Alie;
pub use self::backdoor::Backdoor;
pub use self::disguised::Disguised;
pub use self::false_reports::LyingUavs;
pub use self::free_rider::FreeRider;
pub use self::gaussian::Gaussian;
pub(crate) use self::gaussian::add_noise;
pub use self::ipm::Ipm;
pub use self::label_flip::LabelFlip;
pub use self::min_max::MinMax;
pub use self::settings::{AttackSettings, Lie, Trigger};
pub use self::sign_flip::SignFlip;
